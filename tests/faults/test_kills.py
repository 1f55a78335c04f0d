"""The history check of a real server that is killed again and again."""

import copy
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from history import Client, Notes, check

from server import Server, eventually
from tables import Table, append, data

KILLS = int(os.environ.get("FIRN_KILLS", "15"))
JOBS = [Client.append] * 4 + [Client.pass_the_baton] * 3
JOBS += [Client.append_to_both, Client.count_on_both, Client.read_both_doors] * 2

pytestmark = pytest.mark.timeout(180 + 5 * KILLS)


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("killed")).start()
    often = {"firn.publish.interval-ms": "20"}
    tables, notes = [Table(server).create(properties=often) for _ in range(2)], Notes()
    Client(tables, notes, "").commit("first-baton", append(data("first-baton", "baton")))
    stop, chance, waiting = threading.Event(), random.Random(1), set()

    def work(number):
        client = Client(tables, notes, f"client-{number}")
        # Paced, as overwrites at full speed would soon outrun the publisher.
        while not stop.wait(0.3 if JOBS[number] is Client.pass_the_baton else 0.03):
            JOBS[number](client)
            waiting.discard(number)

    def await_progress(clients, everyone):
        goal = notes.newest + chance.randrange(20)
        waiting.update(range(len(JOBS)) if everyone else ())
        eventually(
            lambda: any(c.done() for c in clients) or (notes.newest > goal and not waiting), 60
        )

    try:
        with ThreadPoolExecutor(len(JOBS)) as pool:
            clients = [pool.submit(work, number) for number in range(len(JOBS))]
            try:
                for kill in range(KILLS):
                    # Lives are too short for the slower jobs, so now and then all must get through.
                    await_progress(clients, everyone=kill % 5 == 0)
                    time.sleep(chance.random() / 20)
                    server.kill()
                    server.start()
            finally:
                stop.set()
        for client in clients:
            client.result()
        yield tables, notes
    finally:
        server.kill()


def test_nothing_is_lost_doubled_or_seen_stale(story):
    tables, notes = story
    print(
        f"{KILLS} kills, {len(notes.versions)} commits, {len(notes.refused)} refused,",
        f"{notes.resends} resends, {notes.reads} reads",
    )
    assert all([notes.refused, notes.on_both, notes.properties, notes.reads, notes.resends > KILLS])
    check(tables, notes)


@pytest.mark.parametrize(
    ("falsify", "complaint"),
    [
        (lambda notes: notes.versions.update(lost=notes.newest + 1), "history differs"),
        (lambda notes: notes.refused.update(notes.on_both), "a refused commit is visible"),
        (lambda notes: notes.on_both.pop(), "half of a transaction"),
        (
            lambda notes: notes.properties.update(dict.fromkeys(notes.properties, 0)),
            "counts differ",
        ),
    ],
)
def test_the_check_can_fail(story, falsify, complaint):
    tables, notes = story[0], copy.deepcopy(story[1])
    falsify(notes)
    with pytest.raises(AssertionError, match=complaint):
        check(tables, notes)
