"""Moves namespaces, tables and views from another Iceberg catalog into Firn. It copies no data."""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate

import requests
from pyiceberg.catalog import Catalog

from firn._arguments import setting
from firn._names import show_parts, split
from firn.errors import FirnError, InvalidArgumentError
from firn.importer.catalogs import RefusedError, open_source, open_target
from firn.importer.listing import Item, Listing
from firn.importer.moves import Mover


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("firn-import", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a namespace, table or view; default: all")
    add(
        "--from",
        dest="source",
        required=True,
        metavar="CATALOG",
        help="a URI, or a name in PyIceberg's configuration",
    )
    add(
        "--to",
        default="http://127.0.0.1:8181",
        metavar="CATALOG",
        help="the same for Firn, whose token may be in $FIRN_TOKEN; default: %(default)s",
    )
    for side in ("from", "to"):
        add(
            f"--{side}-property",
            type=setting,
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help=f"a PyIceberg property of the --{side} catalog",
        )
    add("--dry-run", action="store_true", help="list the obstacles, and change nothing")
    return parser.parse_args()


def _list(source: Catalog, target: Catalog, names: list[str]) -> Listing:
    listing = Listing()
    if not names:
        listing.add_namespace(source, ())
        if not listing.namespaces:
            raise InvalidArgumentError(
                "the source has no namespace. A SQL catalog shows only those of its own name: "
                "use --from NAME --from-property uri=URI"
            )
    for text in names:
        name = tuple(split(text))
        if listing.add(source, name):
            continue
        if len(name) < 2 or not (target.table_exists(name) or target.view_exists(name)):
            raise InvalidArgumentError(f"the source has no namespace, table or view {text}")
    return listing


def _describe(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, FirnError) else f"{type(error).__name__}: {text}"


def _obstacle_to(step: Callable[[], object]) -> str | None:
    try:
        step()
    except (requests.ConnectionError, requests.Timeout):  # All other steps would fail too.
        raise
    except Exception as error:  # The catalogs' exceptions share no base class.
        return _describe(error)
    return None


def _folders(location: str) -> Iterator[str]:
    """From the root down to the location itself."""
    return accumulate(location.rstrip("/").split("/"), lambda above, name: f"{above}/{name}")


class _DryRun:
    """Also finds what the server cannot see yet: items that are in each other's way."""

    def __init__(self, mover: Mover) -> None:
        self._mover = mover
        self._at: dict[str, Item] = {}  # By location.
        self._below: dict[str, Item] = {}  # By each folder with its location or a write path in it.

    def __call__(self, item: Item) -> None:
        location, properties = self._mover.check(item)
        home = [*_folders(location)]
        paths = (properties.get(f"write.{kind}.path") for kind in ("data", "metadata"))
        folders = home + [folder for path in paths if path for folder in _folders(path)]
        around = (self._at[folder] for folder in folders if folder in self._at)
        other = self._below.get(home[-1]) or next(around, None)
        if other and other.name != item.name:
            raise RefusedError(f"its location or a write path overlaps that of {other}")
        self._at[home[-1]] = item
        self._below |= dict.fromkeys(folders, item)


def _run(options: argparse.Namespace) -> int:
    """Returns the number of obstacles."""
    source = open_source(options.source, dict(options.from_property))
    target = open_target(options.to, dict(options.to_property))
    listing, mover = _list(source, target, options.names), Mover(source, target)
    obstacles = 0
    for name in [] if options.dry_run else sorted(listing.namespaces):
        if obstacle := _obstacle_to(partial(mover.copy_namespace, name)):
            obstacles += 1
            print(f"namespace {show_parts(name)}: {obstacle}", flush=True)
    step, success = (_DryRun(mover), "can move") if options.dry_run else (mover.move, "moved")
    done, total = 0, len(listing.items)
    for number, item in enumerate(sorted(listing.items), 1):
        obstacle = _obstacle_to(partial(step, item))
        done += obstacle is None
        print(f"[{number}/{total}] {item.kind} {item}: {obstacle or success}", flush=True)
    print(f"{done} of {total} tables and views {success}")
    for item in sorted(mover.in_both):
        print(f"{item} is in both catalogs: do not write to it through Firn yet")
    return obstacles + total - done


def main() -> None:
    options = _parse()
    try:
        sys.exit(1 if _run(options) else 0)
    except KeyboardInterrupt:
        sys.exit("firn-import: stopped; run it again to go on")
    except Exception as error:  # The catalogs' exceptions share no base class.
        sys.exit(f"firn-import: {_describe(error)}")


if __name__ == "__main__":
    main()
