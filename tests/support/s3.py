"""A real MinIO on loopback, paths in it, and a proxy that makes it slow or broken."""

import base64
import http.client
import io
import re
import secrets
import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from types import SimpleNamespace

import boto3
import botocore.config
import botocore.exceptions
import requests

import aws
from loopback import Loopback, free_port
from programs import from_conda
from waiting import eventually

ROLE = "arn:aws:iam::000000000000:role/firn"  # MinIO takes any.
KMS_KEY = "lake-key"  # The one key that MinIO has.
_clients = {}  # By bucket, so that a location is enough to find an object.


def _memory():
    """/dev/shm, if it has room. On a disk, deleting what a full run has synced takes minutes."""
    with suppress(FileNotFoundError):
        return "/dev/shm" if shutil.disk_usage("/dev/shm").free > 4 << 30 else None


class Minio:
    """Runs until `stop`, or the end of its `with` block."""

    def __init__(self):
        self.access_key, self.secret_key = "firn-tests", secrets.token_hex(20)
        self.region = aws.REGION
        self.address = f"127.0.0.1:{free_port()}"
        self.endpoint = f"http://{self.address}"
        self._folder = tempfile.TemporaryDirectory(dir=_memory())
        folder = Path(self._folder.name)
        settings = {
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_SITE_REGION": self.region,
            "MINIO_KMS_SECRET_KEY": f"{KMS_KEY}:{base64.b64encode(bytes(32)).decode()}",
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        command = [from_conda("minio-server=2025.01", "minio"), "server", folder / "data"]
        command += ["--address", self.address, "--certs-dir", folder / "certs", "--quiet"]
        self._log = folder / "log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                command, env=aws.client_environment(settings), stdout=log, stderr=log
            )
        self.client = self.connect()
        eventually(self._ready, 60)

    def _ready(self):
        assert self.process.poll() is None, self._log.read_text()
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.endpoint}/minio/health/cluster", timeout=30).ok
        time.sleep(0.05)

    def connect(self, service="s3", access_key=None, secret_key=None, token=None):
        """A boto3 client, by default with the root's keys."""
        return boto3.client(
            service,
            endpoint_url=self.endpoint,
            region_name=self.region,
            aws_access_key_id=access_key or self.access_key,
            aws_secret_access_key=secret_key or self.secret_key,
            aws_session_token=token,
            config=botocore.config.Config(s3={"addressing_style": "path"}),
        )

    def bucket(self):
        """The top of a new bucket. `bucket() / "wh"` makes a warehouse for `Server`."""
        name = f"b{secrets.token_hex(6)}"
        self.client.create_bucket(Bucket=name)
        _clients[name] = self.client
        return S3Path(name)

    def flags(self, endpoint=None):
        """For a server, which may go through a proxy's `endpoint`. Engines go straight here."""
        endpoints = ["--s3-endpoint", endpoint or self.endpoint]
        endpoints += ["--s3-public-endpoint", self.endpoint] if endpoint else []
        return [*endpoints, "--s3-region", self.region]

    def environment(self):
        return {"AWS_ACCESS_KEY_ID": self.access_key, "AWS_SECRET_ACCESS_KEY": self.secret_key}

    def temporary_keys(self):
        """New ones each time, that may do anything, in the words of STS."""
        return self.connect("sts").assume_role(RoleArn=ROLE, RoleSessionName="test")["Credentials"]

    def properties(self):
        """For a PyIceberg that has no Firn to tell it these."""
        keys = {"s3.access-key-id": self.access_key, "s3.secret-access-key": self.secret_key}
        return {"s3.endpoint": self.endpoint, "s3.region": self.region, **keys}

    def stop(self):
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


@dataclass(frozen=True, order=True)
class S3Path:
    """As much of pathlib.Path as the tests use. A folder exists while an object is below it."""

    bucket: str
    key: str = ""

    @classmethod
    def of(cls, location):
        bucket, _, key = location.partition("://")[2].partition("/")
        return cls(bucket, key.rstrip("/"))

    def as_uri(self):
        return f"s3://{self.bucket}/{self.key}".rstrip("/")

    __str__ = __repr__ = as_uri

    def __truediv__(self, name):
        return S3Path(self.bucket, f"{self._prefix}{name}")

    @property
    def _prefix(self):
        return self.key and f"{self.key}/"

    @property
    def parent(self):
        return S3Path(self.bucket, self.key.rpartition("/")[0])

    @property
    def name(self):
        return self.key.rpartition("/")[2]

    def with_suffix(self, suffix):
        return self.parent / PurePosixPath(self.name).with_suffix(suffix)

    def _call(self, method, **fields):
        try:
            return getattr(_clients[self.bucket], method)(
                Bucket=self.bucket, Key=self.key, **fields
            )
        except botocore.exceptions.ClientError as error:
            if error.response["Error"]["Code"] in ("404", "NoSuchKey"):
                raise FileNotFoundError(self) from error
            raise

    def _list(self, **fields):
        paginator = _clients[self.bucket].get_paginator("list_objects_v2")
        for page in paginator.paginate(Bucket=self.bucket, Prefix=self._prefix, **fields):
            keys = [each["Key"] for each in page.get("Contents", [])]
            keys += [each["Prefix"].rstrip("/") for each in page.get("CommonPrefixes", [])]
            yield from (S3Path(self.bucket, key) for key in keys)

    def iterdir(self):
        return self._list(Delimiter="/")

    def glob(self, pattern):
        return (path for path in self.iterdir() if fnmatch(path.name, pattern))

    def rglob(self, pattern):
        return (path for path in self._list() if fnmatch(path.name, pattern))

    def stat(self):
        return SimpleNamespace(st_size=self._call("head_object")["ContentLength"])

    def exists(self):
        with suppress(FileNotFoundError):
            return bool(self.stat())
        return any(self.iterdir())

    def is_file(self):
        return self.exists() and not any(self.iterdir())

    def read_bytes(self):
        return self._call("get_object")["Body"].read()

    def read_text(self):
        return self.read_bytes().decode()

    def write_bytes(self, contents):
        self._call("put_object", Body=contents)

    def write_text(self, text):
        self.write_bytes(text.encode())

    @contextmanager
    def open(self, mode):
        buffer = io.BytesIO({"rb": self.read_bytes, "wb": bytes}[mode]())
        yield buffer
        if mode == "wb":
            self.write_bytes(buffer.getvalue())

    def unlink(self):
        self.stat()  # S3 would not say that there is nothing to delete.
        self._call("delete_object")

    def rename(self, target):
        target.write_bytes(self.read_bytes())
        self.unlink()
        return target


def is_for_manifest(method):
    return lambda request: (
        request.method == method and bool(re.search(r"-[cm]\d+\.avro$", request.path))
    )


def is_request(method, ending=""):
    """Picks the requests for objects whose names end like this."""
    return lambda request: request.method == method and request.path.endswith(ending)


def s3_error(status, code):
    return status, f"<Error><Code>{code}</Code><Message>Injected.</Message></Error>"


class S3Proxy(Loopback):
    """Stands before MinIO, at `endpoint`. Set `delay` to add that many seconds to each request.
    Set `rule` to a function of a request that gives an answer in MinIO's place, or None.
    It counts `requests`, `connections` and `most_at_once` since the last `forget`."""

    def __init__(self, minio):
        self.delay, self.rule = 0, lambda _: None
        self._upstream = minio.address
        self._lock, self._thread = threading.Lock(), threading.local()
        self._failures, self._under_way, self._hang = 0, [], None
        self.forget()
        super().__init__()
        self.endpoint = self.uri

    def forget(self):
        with self._lock:
            self.requests, self.connections, self._crowds = [], 0, []

    def most_at_once_of(self, only):
        return max((sum(map(only, crowd)) for crowd in list(self._crowds)), default=0)

    @property
    def most_at_once(self):
        return self.most_at_once_of(lambda _: True)

    def fail_next(self, count, only=lambda _: True, answer=None):
        """Fails the next `count` requests that `only` picks, by default with a 503."""
        with self._lock:
            self._failures, self._picks = count, only
            self._failure = answer or s3_error(503, "SlowDown")

    @contextmanager
    def outage(self, how="refuse"):
        """Connections are refused; or requests `hang`, and are dropped when it is over."""
        if how == "hang":
            self._hang = over = threading.Event()
        else:
            self.refuse()
        try:
            yield
        finally:
            if how == "hang":
                self._hang = None
                over.set()
            else:
                self.listen()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            if self._failures > 0 and self._picks(request):
                self._failures -= 1
                return self._failure
            if refusal := self.rule(request):
                return refusal
            self._under_way.append(request)
            self._crowds.append(tuple(self._under_way))
        try:
            if over := self._hang:
                over.wait()
                return None
            time.sleep(self.delay)
            return self._forward(request)
        finally:
            with self._lock:
                self._under_way.remove(request)

    def _forward(self, request):
        """With the caller's Host header, which is signed."""
        if not hasattr(self._thread, "upstream"):
            self._thread.upstream = http.client.HTTPConnection(self._upstream, timeout=60)
        upstream, headers = self._thread.upstream, dict(request.headers)
        is_chunked = "Transfer-Encoding" in headers
        upstream.request(
            request.method, request.path, request.body or None, headers, encode_chunked=is_chunked
        )
        answer = upstream.getresponse()
        kept = {name: text for name, text in answer.getheaders() if name != "Transfer-Encoding"}
        return answer.status, answer.read(), kept
