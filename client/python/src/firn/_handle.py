"""The calls about one table. They detect when its name has passed to another table."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from pyiceberg.schema import Schema

from firn._commit_ids import new_commit_id
from firn._connection import Connection, log
from firn._layout import Layout
from firn._names import show
from firn._reading import Task
from firn.errors import ConflictError, InvalidArgumentError, NotFoundError, must_stop
from firn.options import Backoff
from firn.v1 import catalog_pb2 as api
from firn.v1.commit_pb2 import CommitInfo, Conflict, TableVersion
from firn.v1.diagnosis_pb2 import Refusal
from firn.v1.files_pb2 import Predicate
from firn.v1.names_pb2 import TableName

T = TypeVar("T")


@dataclass(frozen=True)
class Session:
    connection: Connection
    writer: str
    replan: Backoff
    storage: Mapping[str, str]


@dataclass(frozen=True)
class Handle:
    session: Session
    name: TableName
    uuid: str

    def replanning(self, attempt: Callable[[], T]) -> T:
        """Calls `attempt` again after each conflict that a fresh read may avoid."""
        backoff, count = self.session.replan, 0
        while True:
            try:
                return attempt()
            except ConflictError as conflict:
                if not conflict.can_replan or (count := count + 1) >= backoff.attempts:
                    raise
                delay = backoff.delay_after(count)
                log.info("%s: planning again in %.2f s: %s", show(self.name), delay, conflict)
                time.sleep(delay)

    def layout(self, version: int | None = None) -> Layout:
        request = api.GetTableRequest(table=self.name, omit_pointer=True, with_storage=True)
        answer = self.session.connection.read(request, api.GetTableResponse)
        self._check_same(answer.table.version)
        table = answer.table
        if version is not None:
            table = self._scan(Predicate(constant=False), version)[0].table
        return Layout(table, {**answer.storage, **self.session.storage})

    def schema(self) -> Schema:
        return self.layout().schema

    def describe(self, *, with_refs: bool = False) -> api.Table:
        request = api.GetTableRequest(table=self.name, omit_pointer=True, with_refs=with_refs)
        table = self.session.connection.read(request, api.GetTableResponse).table
        self._check_same(table.version)
        return table

    def history(self, limit: int | None) -> list[CommitInfo]:
        request = api.ListHistoryRequest(table=self.name)
        pages = self.session.connection.pages(request, api.ListHistoryResponse, limit)
        return self._first(limit, (commit for page in pages for commit in page.commits))

    def conflicts(self, limit: int | None) -> list[Refusal]:
        request = api.ListConflictsRequest(table=self.name)
        pages = self.session.connection.pages(request, api.ListConflictsResponse, limit)
        return self._first(limit, (each.refusal for page in pages for each in page.conflicts))

    def plan(self, predicate: Predicate, version: int) -> list[Task]:
        return [task for message in self._scan(predicate, version) for task in message.tasks]

    def plan_compaction(self, request: api.PlanCompactionRequest) -> api.PlanCompactionResponse:
        request.table.CopyFrom(self.name)
        plan = self.session.connection.read(request, api.PlanCompactionResponse)
        if plan.partition:
            self._check_same(plan.version)
        return plan

    def update_claim(
        self, worker: str, partition: bytes, state: api.UpdateCompactionClaimRequest.State
    ) -> None:
        request = api.UpdateCompactionClaimRequest(
            table=self.name, worker=worker, partition=partition, state=state
        )
        self.session.connection.write(request, api.UpdateCompactionClaimResponse)

    def find_commit(self, commit_id: str) -> CommitInfo | None:
        request = api.GetCommitRequest(table=self.name, commit_id=commit_id)
        try:
            return self.session.connection.read(request, api.GetCommitResponse).commit
        except NotFoundError:
            self.layout()  # Raises if the table itself is what was not found.
            return None

    def last_batch(self, app_id: str) -> int | None:
        request = api.GetStreamRequest(table=self.name, app_id=app_id)
        try:
            answer = self.session.connection.read(request, api.GetStreamResponse)
        except NotFoundError:
            return None
        self._check_same(answer.version)
        return answer.stream.batch

    def update(self, base: TableVersion | None, updates: Iterable[api.TableUpdate]) -> None:
        request = api.UpdateTableRequest(**self._new_commit(base), updates=updates)
        self.session.connection.write(request, api.UpdateTableResponse, request.commit_id)

    def restore(self, to: api.PastVersion) -> int:
        request = api.RestoreTableRequest(**self._new_commit(), to=to)
        answer = self.session.connection.write(request, api.RestoreTableResponse, request.commit_id)
        return answer.source_version

    def tag(self, name: str, at: api.PastVersion) -> int:
        request = api.TagVersionRequest(**self._new_commit(), name=name, at=at)
        answer = self.session.connection.write(request, api.TagVersionResponse, request.commit_id)
        return answer.source_version

    def _first(self, limit: int | None, items: Iterable[T]) -> list[T]:
        if limit is not None and limit < 0:
            raise InvalidArgumentError(f"limit cannot be {limit}")
        found = [*islice(items, limit)]
        self.describe()  # A listing does not say which table has the name.
        return found

    def _new_commit(self, base: TableVersion | None = None) -> dict[str, Any]:
        return {
            "table": self.name,
            "commit_id": new_commit_id(),
            "writer": self.session.writer,
            "base": base or TableVersion(table_uuid=self.uuid),
        }

    def _scan(self, predicate: Predicate, version: int) -> list[api.PlanScanResponse]:
        request = api.PlanScanRequest(table=self.name, version=version, predicate=predicate)
        messages = self.session.connection.read_all(request, api.PlanScanResponse)
        self._check_same(messages[0].version)
        return messages

    def _check_same(self, version: TableVersion) -> None:
        if version.table_uuid != self.uuid:
            explanation = f"{show(self.name)} is now another table than the one that was opened."
            raise must_stop(Conflict.CODE_TABLE_REPLACED, explanation)
