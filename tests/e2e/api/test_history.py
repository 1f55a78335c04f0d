"""Resends, streams, history, watches and scans of older versions."""

from contract import pb
from server import eventually
from tables import Table, append, at_once, change, data, failure, short, verdict


def test_a_resend_gets_the_first_answer(table):
    first = table.commit(append(data("N")), commit_id="c")
    table.commit_now(change("delete", remove=["N"]))
    again = table.commit(append(data("N")), commit_id="c", writer="someone else")
    assert (first.replayed, again.replayed, again.version) == (False, True, first.version)
    assert table.files() == ["A", "B", "C"]
    failure(lambda: table.commit(append(data("M")), commit_id="c"), "INVALID_ARGUMENT", "commit_id")


def test_concurrent_resends_land_once(table):
    answers = at_once(32, lambda _: table.commit(append(data("N")), commit_id="c"))
    assert {answer.version.version for answer in answers} == {3}
    assert [answer.replayed for answer in answers].count(False) == 1


def test_a_stream_batch_lands_once(table):
    def send(batch, path):
        return table.commit(append(data(path)), stream={"app_id": "s", "batch": batch})

    failure(lambda: table.call("GetStream", app_id="s"), "NOT_FOUND")
    answers = at_once(16, lambda i: send(0, f"zero-{i}"))
    assert [answer.replayed for answer in answers].count(False) == 1
    assert [send(5, "five").replayed, send(4, "four").replayed] == [False, True]
    last = table.call("GetStream", app_id="s")
    assert (last.stream.batch, last.version) == (5, table.version())
    assert len(table.files()) == 5


def test_history_is_paged_newest_first(table):
    for i in range(5):
        table.commit_now(
            append(data(f"f{i}")), commit_id=f"c{i}", writer="job", labels={"i": str(i)}
        )
    versions, token = [], ""
    while token or not versions:
        page = table.call("ListHistory", page_size=3, page_token=token)
        versions.append([commit.version for commit in page.commits])
        token = page.next_page_token
    assert versions == [[7, 6, 5], [4, 3, 2], [1]]
    assert table.history()[-1].operation == pb.OPERATION_CREATE

    line = table.call("GetCommit", commit_id="c2").commit
    assert (line.version, line.base_version, line.added_files) == (5, 4, 1)
    assert (line.writer, line.labels, line.HasField("snapshot_id")) == ("job", {"i": "2"}, False)
    snapshot = table.metadata()["snapshots"][-3]["snapshot-id"]
    line = table.call("GetCommit", commit_id="c2").commit
    assert (line.snapshot_id, line.snapshot_is_exact) == (snapshot, True)
    failure(lambda: table.call("GetCommit", commit_id="never"), "NOT_FOUND")


def test_a_watch_follows_resumes_and_ends_with_the_table(table):
    live = table.call("WatchTable")
    start = next(live)
    assert (start.position, list(start.commits)) == (table.version(), [])
    table.commit(append(data("N")), writer="job")
    assert [(c.version, c.writer) for c in next(live).commits] == [(3, "job")]
    live.cancel()

    table.update({"set_tag": {"name": "t"}})
    resumed = table.call("WatchTable", after=start.position)
    assert [c.version for c in next(resumed).commits] == [3, 4]
    assert len(next(table.call("WatchTable", after={"version": 0})).commits) == 4

    table.call("DropTable")
    failure(lambda: next(resumed), "NOT_FOUND")
    table.create()
    assert verdict(lambda: next(table.call("WatchTable", after=start.position))).startswith(
        "TABLE_"
    )


def test_a_stalled_scan_keeps_its_version_and_blocks_no_writer(server):
    table = Table(server).create()
    paths = [f"{i:06}{'x' * 500}" for i in range(20_000)]
    table.commit(append(*map(data, paths)))
    scan = table.call("PlanScan")
    messages = [next(scan)]

    table.commit_now(change("overwrite", [data("new")], paths[-100:]))

    messages += scan
    assert len(messages) > 1
    assert {message.version.version for message in messages} == {2}
    assert [short(task.data_file.path) for m in messages for task in m.tasks] == paths


def test_a_scan_of_nothing_still_gives_its_version(server):
    table = Table(server).create()
    assert [message.version for message in table.call("PlanScan")] == [table.version()]


def test_old_history_is_trimmed_but_stream_marks_stay(start_server):
    table = Table(start_server("--history-retention", "200ms")).create().fill()
    base, batch = table.version(), {"app_id": "s", "batch": 1}
    table.commit(append(data("N")), stream=batch, commit_id="old")
    table.commit_now(change("delete", remove=["B"]), wait_for_publish=True)
    eventually(lambda: len(table.history()) == 1)

    failure(lambda: table.files(version=2), "OUT_OF_RANGE")
    failure(lambda: table.call("GetCommit", commit_id="old"), "NOT_FOUND")
    failure(lambda: next(table.call("WatchTable", after=base)), "OUT_OF_RANGE")
    delete = change("delete", remove=["A"])
    assert verdict(lambda: table.commit(delete, base)) == "HISTORY_EXPIRED, replan"
    assert table.commit(append(data("N2")), base, stream=batch).replayed
    assert verdict(lambda: table.commit_now(delete)) == "OK"
    assert verdict(lambda: table.commit(append(data("B")), base)) == "OK"
    assert table.files() == table.published_files() == ["B", "C", "N"]
