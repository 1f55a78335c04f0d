"""Streams' last batches travel in the table's metadata, so that no batch is loaded twice."""

import pytest

from rest import RestTable, action, ok
from tables import Table, append, data, fresh_name

STREAMS = [f"stream-{i}" for i in range(40)]


def send(table, app_id, batch):
    """Whether the batch was applied."""
    stream = {"app_id": app_id, "batch": batch}
    return not table.commit(append(data(fresh_name())), stream=stream).replayed


@pytest.mark.parametrize("how", ["unregister", "drop", "expire", "move"])
def test_a_table_that_is_registered_again_takes_no_batch_twice(server, start_server, how):
    table = Table(server).create()
    rest = RestTable(table)
    for batch, app_id in enumerate(STREAMS, 1):
        assert send(table, app_id, batch)
    if how == "expire":
        table.commit(append(data("of no stream")))
        ok(rest.commit(action("remove-snapshots", snapshot_ids=rest.snapshot_ids()[:-1])))
    if how == "drop":
        pointer = table.call("DropTable").metadata_location
    else:
        pointer = ok(rest.rest.post(f"{rest.path}/unregister"))["metadata-location"]
    if how == "move":
        table = Table(start_server(warehouse=server.warehouse, s3=server.s3))
    table.call("RegisterTable", metadata_location=pointer)

    assert not any(send(table, app_id, batch) for batch, app_id in enumerate(STREAMS, 1))
    assert table.call("GetStream", app_id=STREAMS[-1]).stream.batch == len(STREAMS)
    assert send(table, STREAMS[0], 2)


def test_a_new_table_with_a_copy_of_the_properties_starts_afresh(table, unmade):
    assert send(table, "s", 5)
    properties = RestTable(table).metadata()["properties"]
    assert "firn.streams" in properties
    assert "firn.streams" not in table.get().properties

    ok(unmade.create(properties=properties))
    copy = unmade.grpc
    copy.call("RegisterTable", metadata_location=copy.call("DropTable").metadata_location)
    unpartitioned = append(data("N", partition=[]))
    assert not copy.commit(unpartitioned, stream={"app_id": "s", "batch": 1}).replayed
