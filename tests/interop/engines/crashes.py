"""Takes a streaming engine through a killed job and a killed server, beside another writer."""

import functools
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from java import FRUGAL, Driver, class_path, dependencies
from monitoring import scrape
from tables import append, fresh_name, verdict
from waiting import eventually, repeating
from writer import Writer

STREAM = "stream"  # The engine's name in a table's history.
COLUMNS = [("id", "long", True), ("region", "string", True), ("n", "long")]
OUTAGE_SECONDS = 3  # Several of the engine's commit intervals.


def jars(name):
    """Builds the Maven project in the folder `name`, and returns the jars that it depends on."""
    return dependencies(Path(__file__).parent / name)


class Jvm:
    """A Java program, which gets SIGKILL at the end of its `with` block."""

    def __init__(self, log, entries, *arguments):
        options = [
            *FRUGAL,
            "-Xmx1g",
            f"-Djava.io.tmpdir={log.parent}",
        ]  # A killed JVM does not tidy up.
        command = ["java", *options, "-cp", class_path(*entries), *arguments]
        self.log = log
        print("The log is in", log)
        with log.open("a") as output:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output, text=True
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def wait_for(self, condition):
        def is_met():
            assert self.process.poll() is None, self.log.read_text()[-8000:]
            time.sleep(0.1)
            return condition()

        eventually(is_met, seconds=120)


class Trial:
    """`feed` gives the engine some more ids, from which it writes rows to the region `eu` of each
    of `tables`. Meanwhile the other writer appends negative ids there, over gRPC."""

    def __init__(self, tables, feed, with_jar):
        self.tables, self.server = tables, tables[0].server
        self._fed, self._appended = [], []
        self._feed, self._with_jar = feed, with_jar
        self._writers = [Writer(table) for table in tables]
        self._scrapes = []

    def run(self, start_job, rows_for, mend=lambda: None):
        """Checks the rows and the commits. `start_job` returns a Jvm, and `rows_for(table, ids)`
        the (id, n) that it makes of those ids. `mend` is the operator's part after an outage."""
        with ExitStack() as traffic:
            traffic.enter_context(repeating(self._append, threads=1))
            traffic.enter_context(repeating(self._feed_batch, threads=1))
            with start_job() as job:
                self._wait_for_commits(job)
            with start_job() as job:
                self._wait_for_commits(job)
                self._kill_and_restart_server()
                self._wait_for_commits(job, mend)
                # Without the jar, go on until the engine has lost a race for each table.
                job.wait_for(lambda: self._with_jar or all(map(has_rebased, self.tables)))
                traffic.close()
                self._check_rows(job, rows_for)
        self._check_commits()

    def _check_commits(self):
        """None was refused, and with the jar none went over REST."""
        scrapes = [*self._scrapes, scrape(self.server)]
        over_rest = sum(each.total("firn_commits_total", door="rest") for each in scrapes)
        assert (over_rest == 0) == self._with_jar
        for table in self.tables:
            assert has_rebased(table) != self._with_jar
            assert not table.call("ListConflicts").conflicts

    def _check_rows(self, job, rows_for):
        appended = [(i, None) for i in self._appended]
        expected = {each: sorted([*rows_for(each, self._fed), *appended]) for each in self.tables}
        with Driver(self.server.rest.uri, *FRUGAL) as java:

            def read(table):
                return sorted((row["id"], row["n"]) for row in java.ask("read", table))

            job.wait_for(lambda: all(set(rows) <= set(read(t)) for t, rows in expected.items()))
            for table in self.tables:
                assert read(table) == expected[table]

    def _feed_batch(self):
        batch = range(len(self._fed), len(self._fed) + 10)
        self._feed(batch)
        self._fed += batch
        time.sleep(0.25)

    def _append(self):
        row = {"id": -1 - len(self._appended), "region": "eu"}
        for writer in self._writers:
            commit_through_outage(writer.table, append(writer.write("eu", [row])))
        self._appended.append(row["id"])
        time.sleep(0.25)

    def _wait_for_commits(self, job, mend=lambda: None):
        """Returns just after a commit, so that a job killed then has not yet noted it as done."""
        goals = {table: len(commits(table)) + 3 for table in self.tables}

        def has_committed():
            mend()
            return all(len(commits(table)) >= goal for table, goal in goals.items())

        job.wait_for(has_committed)

    def _kill_and_restart_server(self):
        self._scrapes.append(scrape(self.server))
        self.server.kill()
        time.sleep(OUTAGE_SECONDS)
        self.server.start(self.server.port, self.server.http_port)


def commit_through_outage(table, change):
    commit = functools.partial(table.commit, change, commit_id=fresh_name())

    def is_committed():
        outcome = verdict(commit)
        assert outcome in ("OK", "UNAVAILABLE")
        return outcome == "OK"

    eventually(is_committed, seconds=60)


def commits(table):
    """Those in which the engine added files."""
    return [each for each in table.history() if each.writer == STREAM and each.added_files]


def has_rebased(table):
    return any(each.rebased for each in commits(table))
