"""Clients on both doors that write down all that they are told, and the check of their notes."""

import random
import time
from collections import Counter
from dataclasses import dataclass, field

import grpc
import requests

from rest import RestTable, ok, set_properties
from tables import SNAPSHOT, append, change, data, fresh_name, where

BATON = where("region", "EQ", "baton")
IN_DOUBT = {"UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED", "INTERNAL", "UNKNOWN"}
REFUSED = {"ABORTED", "FAILED_PRECONDITION"}


@dataclass
class Notes:
    """Of two tables, of which the second is written only together with the first."""

    versions: dict = field(default_factory=dict)  # Of acknowledged commits to the first, by id.
    on_both: set = field(default_factory=set)
    refused: set = field(default_factory=set)
    properties: dict = field(default_factory=dict)  # The last that each writer had acknowledged.
    newest: int = 0  # At least this version has been acknowledged.
    resends: int = 0
    reads: int = 0


class Client:
    def __init__(self, tables, notes, name):
        self.first, self.second = tables
        self.notes, self.name, self.random = notes, name, random.Random(name)

    def until_certain(self, send, loss=0.1):
        """Returns the answer, or None for a refusal. Some answers are lost on their way."""
        deadline, told = time.monotonic() + 120, []
        while True:
            try:
                told.append(send())
            except grpc.RpcError as error:
                if error.code().name not in IN_DOUBT | REFUSED or time.monotonic() > deadline:
                    raise
                if error.code().name in REFUSED:
                    assert not told, "refused after it had landed"
                    return None
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                if time.monotonic() > deadline:
                    raise
            else:
                if self.random.random() >= loss:
                    assert told[0] == told[-1], "a resend got another answer"
                    return told[-1]
            self.notes.resends += 1
            time.sleep(0.01)

    def read(self, look):
        return self.until_certain(look, loss=0)

    def commit(self, name, edit, base=None):
        version = self.until_certain(
            lambda: self.first.commit(edit, base, commit_id=name).version.version
        )
        self.note(name, version)

    def note(self, name, version):
        if version is None:
            self.notes.refused.add(name)
        else:
            self.notes.versions[name] = version
            self.notes.newest = max(self.notes.newest, version)

    def append(self):
        name = fresh_name()
        self.commit(name, append(data(name)))

    def pass_the_baton(self):
        """Replaces the one file of a partition, as others try to."""
        scan = self.read(lambda: list(self.first.call("PlanScan", predicate=BATON)))
        (held,) = (task.data_file.path for message in scan for task in message.tasks)
        name = fresh_name()
        self.commit(
            name,
            change("overwrite", [data(name, "baton")], [held], isolation=SNAPSHOT),
            scan[0].version,
        )

    def append_to_both(self):
        name, server = fresh_name(), self.first.server
        commits = [
            {"table": t.name, "commit_id": name, "change": append(data(name, "both"))}
            for t in (self.first, self.second)
        ]
        self.note(
            name,
            self.until_certain(
                lambda: server.call("CommitTables", commits=commits).commits[0].version.version
            ),
        )
        self.notes.on_both.add(name)

    def count_on_both(self):
        """Over REST. A count that was applied twice would show in history."""
        count = self.notes.properties.get(self.name, 0) + 1
        updates = [set_properties(**{self.name: str(count)})]
        changes = [
            {"identifier": RestTable(t).identifier, "updates": updates}
            for t in (self.first, self.second)
        ]
        headers = {"Idempotency-Key": fresh_name(), "X-Firn-Writer": self.name}
        body, server = {"table-changes": changes}, self.first.server
        assert (
            self.until_certain(
                lambda: server.rest.post("transactions/commit", body, headers).status_code
            )
            == 204
        )
        self.notes.properties[self.name] = count

    def read_both_doors(self):
        newest, counts = self.notes.newest, dict(self.notes.properties)
        assert self.read(self.first.version).version >= newest, "a stale version"
        loaded = self.read(
            lambda: ok(self.first.server.rest.get(RestTable(self.first).path, snapshots="refs"))
        )["metadata"]
        assert int(loaded["snapshots"][0]["summary"]["firn.last-version"]) >= newest, (
            "a stale snapshot"
        )
        assert all(int(loaded["properties"][k]) >= n for k, n in counts.items()), "stale properties"
        # What the first table showed of a transaction, the second must show too.
        later = self.read(lambda: self.second.get(omit_pointer=True)).properties
        assert all(int(later[k]) >= int(loaded["properties"][k]) for k in counts), (
            "half of a transaction"
        )
        self.notes.reads += 1


def check(tables, notes):
    """Once every client has had its last answer."""
    first, second = tables
    history = first.history()[::-1]
    assert [c.version for c in history] == list(range(1, len(history) + 1)), (
        "a version is missing or doubled"
    )
    assert {c.commit_id: c.version for c in history if c.added_files} == notes.versions, (
        "history differs"
    )

    files = first.files()
    batons = {c.commit_id for c in history if c.removed_files} | {"first-baton"}
    assert files == sorted(
        notes.versions.keys() - batons | {max(batons, key=notes.versions.get)}
    ), "files differ"
    assert not notes.refused & set(files), "a refused commit is visible"
    assert second.files() == sorted(notes.on_both), "half of a transaction"

    for table in tables:
        counted = Counter(c.writer for c in table.history() if c.writer in notes.properties)
        properties = table.get().properties
        assert counted == notes.properties == {k: int(properties[k]) for k in counted}, (
            "counts differ"
        )
        assert table.published_files() == table.files(), "the published table differs"
        assert not table.call("CheckTable").problems
