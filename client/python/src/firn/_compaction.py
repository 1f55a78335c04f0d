"""Compaction: does the work that the server has chosen, a partition at a time."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from firn._connection import log
from firn._draft import Draft, Result
from firn._handle import Handle
from firn._merging import Merger
from firn._names import show
from firn._reading import Task
from firn.errors import FirnError
from firn.transaction import Transaction
from firn.v1.catalog_pb2 import PlanCompactionRequest, PlanCompactionResponse
from firn.v1.catalog_pb2 import UpdateCompactionClaimRequest as Claim

_SECONDS_BETWEEN_REPORTS = 5


@dataclass(frozen=True)
class Progress:
    """How far the compaction of one partition has got in reading its files."""

    table: str
    files: int
    size_bytes: int
    rows: int
    rows_read: int = 0

    def __str__(self) -> str:
        megabytes = self.size_bytes / 1e6
        return (
            f"{self.table}: compacting {self.files:,} files of {megabytes:,.1f} MB: "
            f"read {self.rows_read:,} of {self.rows:,} rows"
        )


class ProgressLog:
    """Reports every few seconds: on a terminal if there is one, and else to the log."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, progress: Progress) -> None:
        if time.monotonic() - self._last < _SECONDS_BETWEEN_REPORTS:
            return
        self._last = time.monotonic()
        if sys.stderr is not None and sys.stderr.isatty():
            print(progress, file=sys.stderr)
        else:
            log.info("%s", progress)


@contextmanager
def _claimed(handle: Handle, worker: str, plan: PlanCompactionResponse) -> Iterator[None]:
    """Keeps the worker's claim alive, and ends it. Losing a claim only wastes work."""
    if not worker:
        yield
        return
    is_over = threading.Event()

    def update(state: Claim.State) -> None:
        try:
            handle.update_claim(worker, plan.partition, state)
        except FirnError as error:
            log.warning("%s: cannot update the claim on a partition: %s", show(handle.name), error)

    def renew() -> None:
        while not is_over.wait(plan.claim_time.ToSeconds() / 3):
            update(Claim.STATE_WORKING)

    threading.Thread(target=renew, daemon=True).start()
    outcome = Claim.STATE_DONE  # Also if the worker is being stopped.
    try:
        yield
    except Exception:
        outcome = Claim.STATE_FAILED
        raise
    finally:
        is_over.set()
        update(outcome)


def _tasks(plan: PlanCompactionResponse, group: PlanCompactionResponse.Group) -> list[Task]:
    return [
        Task(
            data_file=each.data_file, delete_files=[plan.delete_files[i] for i in each.delete_files]
        )
        for each in group.inputs
    ]


def run(
    handle: Handle,
    request: PlanCompactionRequest,
    plan: PlanCompactionResponse,
    report: Callable[[Progress], object],
) -> Result:
    """Carries out the `plan` that the server has made for `request`, as one commit."""
    inputs = [each.data_file for group in plan.groups for each in group.inputs]
    size, rows = sum(f.size_bytes for f in inputs), sum(f.record_count for f in inputs)
    progress = Progress(show(handle.name), len(inputs), size, rows)

    def on_rows(count: int) -> None:
        nonlocal progress
        progress = replace(progress, rows_read=progress.rows_read + count)
        report(progress)

    with _claimed(handle, request.worker, plan):
        draft = Draft(handle, handle.layout(plan.version.version))
        with Transaction(draft, {}) as transaction:
            merger = Merger(draft, on_rows)
            for group in plan.groups:
                merger.merge(_tasks(plan, group))
            merger.finish()
            for file in plan.unused_deletes:
                draft.remove_file(file)
    return transaction.result


def compact_all(
    handle: Handle, request: PlanCompactionRequest, report: Callable[[Progress], object]
) -> Iterator[Result]:
    """Goes through the table once, and plans a partition again if it loses a conflict."""

    def attempt() -> Result | None:
        plan = handle.plan_compaction(request)
        if not plan.partition:
            return None
        result = run(handle, request, plan, report)
        request.resume_at = plan.resume_at
        return result

    while result := handle.replanning(attempt):
        yield result
