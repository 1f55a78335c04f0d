"""Finds what to move in the source."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pyiceberg.catalog import Catalog
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.typedef import Identifier

from firn._names import show_parts

# Ends a table's name in the source between the last look at it there and its drop.
PARKED = "__moving_to_firn"


@dataclass(frozen=True, order=True)
class Item:
    """A table or a view."""

    kind: str
    name: Identifier
    is_in_use: bool = True  # False if an earlier run has left it parked.

    def __str__(self) -> str:
        return show_parts(self.name)

    @property
    def parked_name(self) -> Identifier:
        return (*self.name[:-1], self.name[-1] + PARKED)

    @property
    def source_name(self) -> Identifier:
        return self.name if self.is_in_use else self.parked_name


@dataclass
class Listing:
    namespaces: set[Identifier] = field(default_factory=set)
    items: set[Item] = field(default_factory=set)

    def add_namespace(self, source: Catalog, namespace: Identifier) -> None:
        """Adds it with all that is below it. The empty name adds the whole catalog."""
        if namespace:
            self._add_with_parents(namespace)
            self.items.update(_members(source, namespace))
        for child in source.list_namespaces(namespace):
            # A server without nested namespaces may list the top ones for any parent.
            if len(child) > len(namespace):
                self.add_namespace(source, tuple(child))

    def add(self, source: Catalog, name: Identifier) -> bool:
        """Adds a namespace, table or view. Returns whether the source has one of that name."""
        if len(name) > 1 and source.namespace_exists(name[:-1]):
            if found := [item for item in _members(source, name[:-1]) if item.name == name]:
                self._add_with_parents(name[:-1])
                self.items.update(found)
                return True
            if name not in source.list_namespaces(name[:-1]):
                return False
        elif not source.namespace_exists(name):
            return False
        self.add_namespace(source, name)
        return True

    def _add_with_parents(self, namespace: Identifier) -> None:
        self.namespaces.update(namespace[: end + 1] for end in range(len(namespace)))


def _members(source: Catalog, namespace: Identifier) -> Iterator[Item]:
    for *_, name in source.list_tables(namespace):
        yield Item("table", (*namespace, name.removesuffix(PARKED)), not name.endswith(PARKED))
    if isinstance(source, RestCatalog):  # PyIceberg has views for no other kind.
        yield from (Item("view", (*namespace, name)) for *_, name in source.list_views(namespace))
