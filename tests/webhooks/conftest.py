import pytest

from notifications.simulator import Simulator
from tests.providers.accounts import APIS
from tests.webhooks.accounts import Account


@pytest.fixture(scope="package")
def every_provider():
    with Simulator() as running:
        yield running


@pytest.fixture
def simulator(every_provider):
    every_provider.reset()
    return every_provider


@pytest.fixture(params=APIS)
def account(request, simulator, pipeline):
    return Account(request.param, simulator, pipeline)
