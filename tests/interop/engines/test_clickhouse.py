"""ClickHouse, on a table's folder. The Avro schemas that it writes have no field ids."""

import subprocess
import sys

import pytest

from tables import change, fresh_name, local, where


def clickhouse(server, script):
    """In a process of its own, as it takes over signals and the allocator."""
    run = [sys.executable, "-c", "import chdb, sys; print(chdb.query(sys.argv[1]))", script]
    return subprocess.check_output(run, cwd=server.warehouse, text=True).strip()


@pytest.mark.local_disk
def test_its_table_can_be_registered_and_changed(server, native, sql):
    folder = server.warehouse / fresh_name()
    script = f"""SET allow_experimental_insert_into_iceberg = 1;
        CREATE TABLE t (id Int64, region String) ENGINE = IcebergLocal('{folder}/')
            PARTITION BY (region);
        INSERT INTO t VALUES (1, 'eu'), (2, 'eu'), (3, 'us');
        ALTER TABLE t DELETE WHERE id = 1"""
    clickhouse(server, script)

    native.call("RegisterTable", metadata_location=str(folder / "metadata" / "v3.metadata.json"))

    (eu,) = native.tasks(where("region", "EQ", "eu"))
    assert (eu.data_file.record_count, len(eu.delete_files)) == (2, 1)
    native.commit_now(change("delete", remove=native.files(where("id", "EQ", 3))))
    assert sql("SELECT * FROM $t") == [(2, "eu")]
    assert not native.call("CheckTable").problems


@pytest.mark.local_disk
def test_it_reads_a_gzipped_metadata_file(server, gzipped):
    source = f"icebergLocal('{local(gzipped).parent.parent}/')"
    assert clickhouse(server, f"SELECT sum(id) FROM {source} WHERE region = 'eu'") == "3"
