"""Iceberg's own CatalogTests and ViewCatalogTests. docs/engines.md explains those left out."""

import pytest

from java import PLUGIN, STOCK, junit

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def run(start_server, elsewhere):
    server = start_server("--allow-location", elsewhere)
    return lambda name, catalog=STOCK: junit(name, server, elsewhere, catalog)


def excluded(skipped):
    """Some tests only apply to a catalog that keeps tables outside any namespace."""
    return {name for name in skipped if "EmptyNamespace" not in name}


@pytest.mark.parametrize("catalog", [STOCK, PLUGIN])
def test_tables(run, catalog):
    ran, skipped = run("TableCatalogTest", catalog)
    assert ran >= 100
    assert excluded(skipped) == {"testLoadTableWithMissingMetadataFile(Path)"}


def test_views(run):
    ran, skipped = run("ViewCatalogTest")
    assert ran >= 50
    assert excluded(skipped) == set()
