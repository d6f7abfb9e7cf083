import pytest

from tests.http_api.service import Service


@pytest.fixture(autouse=True)
def _mounted(settings):
    settings.ROOT_URLCONF = "tests.http_api.urls"


@pytest.fixture
def service(db):
    return Service()
