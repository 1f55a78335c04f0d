import pytest

from java import Driver


@pytest.fixture(scope="session")
def java(server):
    driver = Driver(server)
    yield driver
    driver.process.kill()
    driver.process.wait()
