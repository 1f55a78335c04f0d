"""Compacts the tables, and the tables of the namespaces, that set firn.compact.enabled=true."""

import argparse
import logging
import os
import signal
import sys
from pathlib import Path

from prometheus_client import start_http_server

import firn
from firn._arguments import setting
from firn._connection import log
from firn.compactor.worker import Worker, describe


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text) > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds above zero")
    return float(text)


def _host_and_port(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT")
    return host.strip("[]"), int(port)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("firn-compactor", description=__doc__)
    add = parser.add_argument
    add("--once", metavar="TABLE", help="compact this table now, enabled or not, and exit")
    add(
        "--server", metavar="HOST:PORT", help="the gRPC address; default: $FIRN_SERVER, or loopback"
    )
    add(
        "--writer", default=os.environ.get("FIRN_WRITER") or parser.prog, help="its name in history"
    )
    add("--token-file", type=Path, help="is read for each call; default: the token in $FIRN_TOKEN")
    tls = os.environ.get("FIRN_TLS", "").lower() == "true"
    add("--tls", action="store_true", default=tls, help="trust the system's CAs; or $FIRN_TLS")
    for name in ("TLS_CA", "CLIENT_CERT", "CLIENT_KEY"):
        flag, default = "--" + name.lower().replace("_", "-"), os.environ.get(f"FIRN_{name}")
        add(flag, default=default or None, metavar="FILE", help=f"implies --tls; or $FIRN_{name}")
    add(
        "--storage",
        type=setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="overrules a FileIO property that the server gives, such as s3.endpoint",
    )
    add("--interval", type=_seconds, default=5, metavar="SECONDS", help="between looks; default: 5")
    add("--metrics-listen", type=_host_and_port, metavar="HOST:PORT", help="serves /metrics there")
    return parser.parse_args()


def _connect(options: argparse.Namespace) -> firn.Catalog:
    def token() -> str:
        words = options.token_file.read_text(encoding="utf-8-sig").split()
        if len(words) != 1:
            raise firn.InvalidArgumentError(f"{options.token_file} must hold one token")
        return str(words[0])

    if options.token_file:
        token()  # Fails now if it cannot be read.
    files = options.tls_ca, options.client_cert, options.client_key
    return firn.connect(
        options.server,
        writer=options.writer,
        token=token if options.token_file else None,
        tls=firn.Tls(*files) if options.tls or any(files) else None,
        storage=dict(options.storage),
    )


def _run(options: argparse.Namespace) -> None:
    with _connect(options) as catalog:
        worker = Worker(catalog._session)
        if options.metrics_listen:
            host, port = options.metrics_listen
            start_http_server(port, host)
        if options.once is None:
            log.info("looking for tables with firn.compact.enabled every %g s", options.interval)
            worker.run(options.interval)
        done = 0
        for result in worker.compact_now(catalog.table(options.once)._handle):
            print(f"{options.once}: {describe(result)}", flush=True)
            done += 1
        if not done:
            print(f"{options.once} has nothing to compact that no other worker is at")


def main() -> None:
    options = _parse()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    # A stop deletes the files of the compaction under way, and ends its claim.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run(options)
    except KeyboardInterrupt:
        sys.exit(1 if options.once else 0)
    except (firn.FirnError, OSError, UnicodeDecodeError) as error:
        sys.exit(f"firn-compactor: {error}")


if __name__ == "__main__":
    main()
