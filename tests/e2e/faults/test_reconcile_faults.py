"""Kills and stalls while the server joins vectors, moves them or undoes a compaction."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

import firn
import lake
from faults import injected
from frames import MERGE_ON_READ, compact_around, frame, ids
from tables import Table, local
from waiting import eventually

KEYS = range(30)


class Story:
    """Each method has ids 1 and 2 deleted, and calls `last` just before the commit that must be
    reconciled."""

    def __init__(self, server, catalog, format_version):
        self.raw = Table(server).create(format_version=format_version, properties=MERGE_ON_READ)
        self.table = catalog.table(str(self.raw))
        for i in range(2):
            self.table.append(frame("eu", *KEYS[i::2]))

    def writer_is_last(self, last):
        with self.table.transaction() as change:
            change.delete("id = 1")
            self.table.delete("id = 2")
            self.table.compact()
            last()

    def compaction_is_last(self, last):
        compact_around(self.table, lambda: (self.table.delete("id in (1, 2)"), last()))

    def check(self, *also_deleted):
        expected = [key for key in KEYS if key not in (1, 2, *also_deleted)]
        assert ids(self.table) == lake.ids(lake.engine(self.raw)) == expected
        assert not self.raw.call("CheckTable").problems
        history = self.raw.history()
        assert sum(bool(c.undone_versions or c.reconciled_vectors) for c in history) == 1


# The system calls that read a vector or look for an input, write a file, sync it, sync the store,
# and answer.
STAGES = ["read,newfstatat", "write", "fsync", "fdatasync", "sendmsg"]


@pytest.mark.parametrize(
    ("format_version", "order"),
    [(3, "writer_is_last"), (3, "compaction_is_last"), (2, "writer_is_last")],
    ids=["follow", "move", "undo"],
)
def test_a_kill_at_any_stage_loses_and_revives_nothing(start_server, format_version, order):
    server, kills = start_server(), 0
    patient = firn.Backoff(attempts=200, max_delay=0.1)
    with firn.connect(server.address, resend=patient) as catalog, ThreadPoolExecutor(1) as pool:
        for calls, nth in itertools.product(STAGES, (1, 2)):
            story = Story(server, catalog, format_version)
            fault = injected(server, calls, f"signal=KILL:when={nth}")
            job = pool.submit(getattr(story, order), fault.__enter__)
            eventually(lambda job=job: job.done() or server.process.poll() is not None)
            fault.__exit__(None, None, None)
            kills += not job.done()
            server.kill()
            server.start(server.port)
            job.result()
            story.check()
    assert kills >= len(STAGES) - 1


def test_other_commits_land_while_a_vector_is_being_read_and_are_joined_too(start_server):
    server = start_server()
    with firn.connect(server.address) as catalog, ThreadPoolExecutor(1) as pool:
        story = Story(server, catalog, 3)
        change = story.table.transaction().__enter__()
        change.delete("id = 1")
        story.table.delete("id in (2, 3)")
        folder = local(story.raw.get().location) / "data"
        before = set(folder.glob("*.puffin"))
        with injected(server, "fsync", "delay_enter=100s", folder):
            late = pool.submit(change.__exit__, None, None, None)
            eventually(lambda: len(set(folder.glob("*.puffin")) - before) == 2)
            story.table.delete("id = 5")
            assert not late.done()
        late.result()
        story.check(3, 5)
