"""docker/Dockerfile, built and run by buildah, with a clean root for its base."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from commands import attempt, commit, has_commit, run

from contract import ROOT
from lake import engine, insert
from loopback import free_port
from s3 import ROLE
from tables import Table
from waiting import eventually

pytestmark = pytest.mark.timeout(3600)

# Whatever buildah mounts or starts ends when this does.
APART = ["unshare", "--mount-proc", "--pid", "--kill-child"]


@dataclass
class Image:
    buildah: list
    container: str
    config: dict

    def command(self, *words):
        return [*self.buildah, "run", "--isolation=chroot", self.container, "--", *words]


@pytest.fixture(scope="module")
def build(debian, tmp_path_factory):
    store = tmp_path_factory.mktemp("images")
    buildah = [*APART, "buildah", "--storage-driver=vfs"]
    buildah += ["--root", store / "root", "--runroot", store / "run"]
    base = run(*buildah, "from", "scratch")
    run(*buildah, "add", base, debian, "/")
    run(*buildah, "commit", "--rm", base, "base")

    def build_one(file, name, *flags):
        build = ["build", "--isolation=chroot", "--pull-never", "--build-arg=BASE=localhost/base"]
        run(*buildah, *build, *flags, f"--file=docker/{file}", f"--tag={name}", ".", cwd=ROOT)
        print(run(*buildah, "images", "--format", "{{.Name}} {{.Size}}"))
        config = json.loads(run(*buildah, "inspect", "--type=image", name))["OCIv1"]["config"]
        return Image(buildah, run(*buildah, "from", "--pull-never", name), config)

    yield build_one
    shutil.rmtree(store)


@pytest.fixture(scope="module")
def image(build):
    # The host's compiled objects are found by the contents of their sources, so they hide nothing.
    cache = f"--volume={run('ccache', '--get-config', 'cache_dir')}:/root/.cache/ccache"
    return build("Dockerfile", "firn", cache)


@contextmanager
def serving(image):
    """Yields the image's own `firn`, aimed at its entry point."""
    address = f"127.0.0.1:{free_port()}"
    flags = ["--grpc-listen", address, "--http-listen", "127.0.0.1:0"]
    firn = image.command("firn", "--server", address)
    with subprocess.Popen(image.command(*image.config["Entrypoint"], *flags)) as server:
        try:
            eventually(lambda: attempt(*firn, "namespace", "list").returncode == 0)
            yield firn
        finally:
            server.kill()


def test_has_what_the_chart_relies_on(image):
    assert image.config["Entrypoint"] == ["/usr/bin/firn-server"]
    assert image.config["User"] == "10001:10001"
    script = "sleep 0 && test -x /usr/bin/firn && test -s /etc/ssl/certs/ca-certificates.crt"
    run(*image.command("sh", "-c", script))


def test_has_no_compiler(image):
    assert run(*image.command("sh", "-c", "command -v c++ cmake || true")) == ""


def test_keeps_a_commit_in_its_data_folder(image):
    with serving(image) as firn:
        commit(*firn)
    assert run(*image.command("stat", "-c", "%u:%g", "/var/lib/firn/store")) == "10001:10001"
    with serving(image) as firn:
        assert has_commit(*firn)


def test_will_not_start_open_to_all(image):
    # With no network, in case it does.
    result = attempt("unshare", "--net", *image.command(*image.config["Entrypoint"]), timeout=60)
    assert result.returncode == 2
    assert "--insecure" in result.stderr


def test_the_compactors_image_compacts_a_table(build, start_server, minio, tmp_path):
    # The host's certificates let pip reach whichever index the host does.
    trusted = "/etc/ssl/certs/ca-certificates.crt"
    (tmp_path / "pip.conf").write_text("[global]\ncert = /mnt/host.crt\n")
    flags = f"--volume={trusted}:/mnt/host.crt:ro", f"--volume={tmp_path}/pip.conf:/etc/pip.conf:ro"
    image = build("compactor.Dockerfile", "firn-compactor", *flags)
    server = start_server("--s3-role-arn", ROLE, warehouse=minio.bucket() / "lake", s3=minio)
    table = Table(server).create()
    for key in range(2):
        insert(engine(table), key)
    once = "--server", server.address, "--once", str(table)
    assert "files +1 -2" in run(*image.command(*image.config["Entrypoint"], *once))
    assert image.config["User"] == "10001:10001"
