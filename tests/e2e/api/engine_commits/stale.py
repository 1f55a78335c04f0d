"""REST commits as engines send them, to be sent once another commit has outdated them."""

from rest import RestTable, action, ok, set_ref

FLINK = {
    "flink.job-id": "job",
    "flink.operator-id": "sink",
    "flink.max-committed-checkpoint-id": "7",
}
CONNECT = {"kafka.connect.offsets.control.group": '{"0":7}'}
SPARK = {"spark.sql.streaming.queryId": "query", "spark.sql.streaming.epochId": "7"}
MERGE = {"spark.merge-into.num-target-rows-inserted": "10"}
STREAMS = {"flink": FLINK, "connect": CONNECT, "spark": SPARK}
# For each of those, another stream of the same engine.
NEIGHBOURS = {
    "flink": FLINK | {"flink.operator-id": "other"},
    "connect": {"kafka.connect.offsets.control.other": '{"0":7}'},
    "spark": SPARK | {"spark.sql.streaming.queryId": "other"},
}
BLIND = {"firn.commit.blind-appends": "true"}


class Planned:
    """The commit of an engine that has written `what` to `branch`, which is where `main` is or does
    not exist. Firn writes its manifests, on a snapshot that is then rolled back."""

    def __init__(self, table, what, summary=(), branch="main", agent="Apache-HttpClient/5.5"):
        self.door, self.agent = RestTable(table), agent
        parent = table.snapshot()["snapshot-id"]
        table.commit_now(what)
        written = table.snapshot()
        forget = action("remove-snapshots", snapshot_ids=[written["snapshot-id"]])
        ok(self.door.commit(set_ref("main", parent), forget))
        self.body = self.door.plan_append(
            branch,
            parent_snapshot_id=parent,
            manifest_list=written["manifest-list"],
            sequence_number=written.get("sequence-number", 0),
            summary={"operation": written["summary"]["operation"], **dict(summary)},
        )
        self.id = self.body["updates"][0]["snapshot"]["snapshot-id"]

    def send(self):
        return self.door.send(self.body, {"User-Agent": self.agent})
