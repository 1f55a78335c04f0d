"""Keeps compact the tables that ask for it. The server chooses the work, and shares it out."""

import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import Counter, Gauge

from firn import _compaction
from firn._connection import log
from firn._draft import Result
from firn._handle import Handle, Session
from firn._names import show
from firn.errors import ConflictError, FirnError
from firn.v1 import catalog_pb2 as api

COMPACTIONS = Counter("firn_compactor_compactions", "Compactions of a partition.", ["outcome"])
FILES_REMOVED = Counter("firn_compactor_files_removed", "Files that compactions have removed.")
BYTES_REWRITTEN = Counter("firn_compactor_bytes_rewritten", "The size of the files merged.")
BUSY_SECONDS = Counter("firn_compactor_busy_seconds", "Time spent compacting.")
ERRORS = Counter("firn_compactor_errors", "Failures to list tables or plan a compaction.")
TABLES = Gauge("firn_compactor_tables", "Tables that the compactor looks after.")
LAST_PASS = Gauge("firn_compactor_last_pass_timestamp_seconds", "When it last went through them.")

# One table keeps the worker for about this long, while others may be waiting.
_SECONDS_FOR_A_TABLE = 60
# An unchanged table is looked at again after these times, as its files grow old and pauses end.
_FIRST_RECHECK_SECONDS = 10
_LONGEST_RECHECK_SECONDS = 600
# Asking the server takes at most one part in this many of the time.
_PLANNING_SHARE = 20


@dataclass
class _Visit:
    """What the last look at a table has left."""

    version: int = 0
    resume_at: bytes = b""
    changed_at: float = 0
    not_before: float = 0
    recheck_at: float = 0


class Worker:
    def __init__(self, session: Session) -> None:
        self._session, self._id = session, str(uuid.uuid4())
        self._visits: dict[str, _Visit] = {}  # By table UUID.
        for outcome in ("committed", "conflict", "failed"):
            COMPACTIONS.labels(outcome)

    def compact_now(self, handle: Handle) -> Iterator[Result]:
        """Merges all that can be merged, but for partitions that other workers are at."""
        request = api.PlanCompactionRequest(eager=True, worker=self._id)
        return _compaction.compact_all(handle, request, _compaction.ProgressLog())

    def run(self, interval: float) -> None:
        while True:
            start = time.monotonic()
            tables = self._list_tables()
            pause = (
                max(interval, _PLANNING_SHARE * (time.monotonic() - start)) if tables else interval
            )
            if tables is not None:
                self._go_through(tables)
            if not any(visit.resume_at for visit in self._visits.values()) or tables is None:
                time.sleep(min(pause, _LONGEST_RECHECK_SECONDS))

    def _list_tables(self) -> list[api.ListTablesToCompactResponse.Entry] | None:
        request = api.ListTablesToCompactRequest()
        tables: list[api.ListTablesToCompactResponse.Entry] = []
        while True:
            try:
                page = self._session.connection.read(request, api.ListTablesToCompactResponse)
            except FirnError as error:
                ERRORS.inc()
                log.warning("cannot list the tables to compact: %s", error)
                return None
            tables += page.tables
            if not page.next_page_token:
                return tables
            request.page_token = page.next_page_token

    def _go_through(self, tables: list[api.ListTablesToCompactResponse.Entry]) -> None:
        TABLES.set(len(tables))
        uuids = [table.version.table_uuid for table in tables]
        self._visits = {each: self._visits.get(each, _Visit()) for each in uuids}
        for table in tables:
            visit, now = self._visits[table.version.table_uuid], time.monotonic()
            has_changed = table.version.version != visit.version
            if visit.resume_at or (
                now >= visit.not_before and (has_changed or now >= visit.recheck_at)
            ):
                if has_changed:
                    visit.version, visit.changed_at = table.version.version, now
                self._look_at(Handle(self._session, table.name, table.version.table_uuid), visit)
        LAST_PASS.set_to_current_time()

    def _look_at(self, handle: Handle, visit: _Visit) -> None:
        request = api.PlanCompactionRequest(worker=self._id, resume_at=visit.resume_at)
        end, planning = time.monotonic() + _SECONDS_FOR_A_TABLE, 0.0
        while (start := time.monotonic()) < end:
            try:
                plan = handle.plan_compaction(request)
            except FirnError as error:
                ERRORS.inc()
                log.warning("%s: cannot plan a compaction: %s", show(handle.name), error)
                plan = api.PlanCompactionResponse()
            planning = time.monotonic() - start
            request.resume_at = plan.resume_at
            if not plan.partition:
                break
            self._compact(handle, request, plan)
        now = time.monotonic()
        quiet = min(max(now - visit.changed_at, _FIRST_RECHECK_SECONDS), _LONGEST_RECHECK_SECONDS)
        visit.resume_at, visit.recheck_at = request.resume_at, now + quiet
        visit.not_before = now + min(_PLANNING_SHARE * planning, _LONGEST_RECHECK_SECONDS)

    def _compact(
        self, handle: Handle, request: api.PlanCompactionRequest, plan: api.PlanCompactionResponse
    ) -> None:
        """After a failure the server leaves the partition alone for a while."""
        name, start = show(handle.name), time.monotonic()
        try:
            result = _compaction.run(handle, request, plan, _compaction.ProgressLog())
        except ConflictError as conflict:
            COMPACTIONS.labels("conflict").inc()
            log.info("%s: a compaction has lost a conflict: %s", name, conflict)
        except Exception as error:  # One damaged file must not stop the other tables' compaction.
            COMPACTIONS.labels("failed").inc()
            log.warning("%s: a compaction has failed: %s: %s", name, type(error).__name__, error)
        else:
            COMPACTIONS.labels("committed").inc()
            FILES_REMOVED.inc(result.removed_files)
            BYTES_REWRITTEN.inc(sum(i.data_file.size_bytes for g in plan.groups for i in g.inputs))
            log.info("%s: %s", name, describe(result))
        BUSY_SECONDS.inc(time.monotonic() - start)


def describe(result: Result) -> str:
    return f"version {result.version}: files +{result.added_files} -{result.removed_files}"
