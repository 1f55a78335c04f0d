"""Runs work in the background, and waits for what happens there."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.002)
    return result


@contextmanager
def repeating(work, threads=4):
    """Calls `work` again and again while the block runs, which fails if a call does."""
    stop, done = threading.Event(), []

    def repeat():
        while not stop.is_set():
            done.append(work())

    with ThreadPoolExecutor(threads) as pool:
        runs = [pool.submit(repeat) for _ in range(threads)]
        try:
            eventually(lambda: len(done) > threads or any(run.done() for run in runs))
            yield done
        finally:
            stop.set()
    for run in runs:
        run.result()
