import pytest

from java import PLUGIN, Driver
from proxy import Proxy


@pytest.fixture(scope="session")
def proxy(server):
    started = Proxy(server)
    yield started
    started.stop()


@pytest.fixture(scope="session")
def java(proxy):
    with Driver(proxy.uri) as driver:
        yield driver


@pytest.fixture(scope="session")
def plugin(server):
    with Driver(server.rest.uri, catalog=PLUGIN) as driver:
        yield driver
