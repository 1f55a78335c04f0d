"""docker/compose.yaml. With no engine to run it, its settings and commands go to local programs."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest
from commands import attempt, run

import aws
import compactor
from contract import BIN, ROOT
from loopback import free_port
from postgres import Postgres
from programs import from_conda
from waiting import eventually

# Told nothing of S3.
ENGINE = """
import sys
import pyarrow as pa
from pyiceberg.catalog import load_catalog

catalog = load_catalog("firn", uri=sys.argv[1])
rows = pa.table({"id": [1, 2, 3]})
catalog.create_namespace("sales")
catalog.create_table("sales.orders", rows.schema).append(rows)
table = catalog.load_table("sales.orders")
assert table.scan().to_arrow()["id"].to_pylist() == [1, 2, 3]
print(table.location())
"""
MORE_ROWS = """
import sys
from pyiceberg.catalog import load_catalog

table = load_catalog("firn", uri=sys.argv[1]).load_table("sales.orders")
table.append(table.scan().to_arrow())
"""


@pytest.fixture(scope="module")
def services():
    compose = from_conda("docker-compose=5", "docker-compose")
    command = [compose, "--file", ROOT / "docker/compose.yaml", "config", "--format", "json"]
    return json.loads(run("env", "MINIO_IMAGE=minio", *command))["services"]


def test_publishes_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert {port["published"] for port in ports} == {"8180", "8181", "9000"}


def test_an_engine_on_the_host_can_use_it(services, tmp_path):
    minio = from_conda("minio-server=2025.01", "minio")
    s3, grpc, http = (f"127.0.0.1:{free_port()}" for _ in range(3))
    here = {
        "PATH": f"{BIN}:{minio.parent}:/usr/bin:/bin",
        "HOME": tmp_path,
        "FIRN_GRPC_LISTEN": grpc,
        "FIRN_HTTP_LISTEN": http,
        "FIRN_SERVER": grpc,
    }

    with Postgres() as postgres, ExitStack() as stack:
        moved = {
            "postgres:5432": f"127.0.0.1:{postgres.port}",
            '"5432"': f'"{postgres.port}"',
            **dict.fromkeys(["127.0.0.1:9000", "0.0.0.0:9000", "s3:9000"], s3),
            "firn:8180": grpc,
            " /data": f" {tmp_path}/s3",
        }
        local = json.loads(
            re.sub("|".join(map(re.escape, moved)), lambda at: moved[at[0]], json.dumps(services))
        )

        def start(service, command):
            variables = aws.environment(here | service["environment"])
            process = stack.enter_context(subprocess.Popen(command, env=variables, cwd=tmp_path))
            stack.callback(process.kill)

            def is_healthy():
                assert process.poll() is None
                return attempt(*service["healthcheck"]["test"][1:], env=variables).returncode == 0

            eventually(is_healthy, 60)

        # What the image of PostgreSQL does with its variables.
        made = local["postgres"]["environment"]
        postgres.sql(f"create user {made['POSTGRES_USER']} password %s", made["POSTGRES_PASSWORD"])
        postgres.sql(f"create database {made['POSTGRES_DB']} owner {made['POSTGRES_USER']}")
        run(*local["postgres"]["healthcheck"]["test"][1:])
        assert s3 in local["s3"]["entrypoint"][-1]
        start(local["s3"], local["s3"]["entrypoint"])
        start(local["firn"], [BIN / "firn-server"])

        location = run(sys.executable, "-c", ENGINE, f"http://{http}", env=aws.client_environment())
        assert location.startswith("s3://lake/warehouse/")
        run(sys.executable, "-c", MORE_ROWS, f"http://{http}", env=aws.client_environment())
        command = [sys.executable, "-m", "firn.compactor", *local["compactor"]["command"]]
        variables = compactor.environment(aws.client_environment())
        assert "files +1 -2" in run(*command, "--once", "sales.orders", env=variables)
        assert postgres.sql("table pg_stat_user_tables", database=made["POSTGRES_DB"])
