"""Moves one table or view. Wherever a move is killed, one of the catalogs has all of its commits,
and the same move can be run again."""

from typing import Any

from pyiceberg.catalog import Catalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import NamespaceAlreadyExistsError, NoSuchTableError
from pyiceberg.table import Table
from pyiceberg.typedef import Identifier

from firn.importer import catalogs
from firn.importer.catalogs import RefusedError
from firn.importer.listing import Item

# A view's metadata file in the source, when it was registered.
_IMPORTED_FROM = "imported-from"
# `exists` is how SQL catalogs mark a namespace. New tables belong in Firn's warehouse.
_NOT_COPIED = ("exists", "location")
_FORKED = "it has changed in both catalogs, which now have a copy each; drop one of them"


def _descends_from(table: Table, other: Table) -> bool:
    known = [table.metadata_location, *(old.metadata_file for old in table.metadata.metadata_log)]
    return other.metadata_location in known


def _check_is_readable(table: Table) -> None:
    if snapshot := table.current_snapshot():
        snapshot.manifests(table.io)


class Mover:
    def __init__(self, source: Catalog, target: RestCatalog) -> None:
        self._source, self._target = source, target

    def copy_namespace(self, name: Identifier) -> None:
        """One that Firn has already keeps its properties."""
        if self._target.namespace_exists(name):
            return
        found = self._source.load_namespace_properties(name)
        kept = {k: v for k, v in found.items() if k not in _NOT_COPIED and v is not None}
        try:
            self._target.create_namespace(name, kept)
        except NamespaceAlreadyExistsError:
            return

    def check(self, item: Item) -> str:
        """Raises what would stop the move, and changes nothing. Returns the item's location."""
        if item.kind == "view":
            file, view = self._source_view(item)
            if not self._has_view(item, file, view):
                catalogs.register(self._target, "view", item.name, file, dry_run=True)
            return str(view["location"])
        theirs = self._source.load_table(item.source_name)
        _check_is_readable(theirs)
        if not self._find_copy(item, theirs):
            file = theirs.metadata_location
            catalogs.register(self._target, "table", item.name, file, dry_run=True)
        return theirs.location()

    def move(self, item: Item) -> None:
        self._move_view(item) if item.kind == "view" else self._move_table(item)

    def _move_table(self, item: Item) -> None:
        """A drop would not say whether a commit had come just before it. So the table is renamed
        first, which shuts the source's writers out, and Firn then takes its last commits."""
        theirs = self._source.load_table(item.source_name)
        _check_is_readable(theirs)
        if not self._find_copy(item, theirs):
            catalogs.register(self._target, "table", item.name, theirs.metadata_location)
        _check_is_readable(self._target.load_table(item.name))
        if item.is_in_use:
            self._source.rename_table(item.name, item.parked_name)
        try:
            self._catch_up(item, self._source.load_table(item.parked_name))
        except RefusedError:
            self._source.rename_table(item.parked_name, item.name)
            raise
        self._source.drop_table(item.parked_name)

    def _find_copy(self, item: Item, theirs: Table) -> Table | None:
        try:
            ours: Table = self._target.load_table(item.name)
        except NoSuchTableError:
            return None
        # In format 1 a table may have no UUID.
        if ours.metadata.table_uuid != theirs.metadata.table_uuid and not _descends_from(
            ours, theirs
        ):
            raise RefusedError("Firn has another table of that name")
        return ours

    def _catch_up(self, item: Item, theirs: Table) -> None:
        ours = self._find_copy(item, theirs)
        if ours is None:
            raise RefusedError("it has gone from Firn too; are both the same catalog?")
        if _descends_from(ours, theirs):
            return
        is_older = theirs.metadata.last_updated_ms < ours.metadata.last_updated_ms
        if is_older and not _descends_from(theirs, ours):
            raise RefusedError(_FORKED)
        file = theirs.metadata_location
        try:
            catalogs.register(self._target, "table", item.name, file, if_unchanged=True)
        except RefusedError as error:
            raise RefusedError(f"{_FORKED} ({error})") from error
        _check_is_readable(self._target.load_table(item.name))

    def _source_view(self, item: Item) -> tuple[str, dict[str, Any]]:
        assert isinstance(self._source, RestCatalog)
        return catalogs.load_view(self._source, item.name)

    def _has_view(self, item: Item, file: str, theirs: dict[str, Any]) -> bool:
        if not self._target.view_exists(item.name):
            return False
        our_file, ours = catalogs.load_view(self._target, item.name)
        if ours["view-uuid"] != theirs["view-uuid"]:
            raise RefusedError("Firn has another view of that name")
        if file not in (our_file, ours.get("properties", {}).get(_IMPORTED_FROM)):
            raise RefusedError(
                "it has changed since Firn took it; drop it from Firn, and run again"
            )
        return True

    def _move_view(self, item: Item) -> None:
        file, view = self._source_view(item)
        if not self._has_view(item, file, view):
            catalogs.register(self._target, "view", item.name, file)
        # This gives Firn a metadata file of its own: Java's catalogs delete a dropped view's.
        catalogs.set_view_property(self._target, item.name, _IMPORTED_FROM, file)
        if self._source_view(item)[0] != file:
            raise RefusedError("it has changed meanwhile, or both are the same catalog")
        self._source.drop_view(item.name)
