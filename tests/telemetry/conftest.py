import pytest
from django.utils import timezone

from notifications.ledger import tallies
from notifications.models import TallyDelta
from tests.telemetry.observers import TOKEN, SentryStandIn, parse_metrics


@pytest.fixture
def later(clock):
    """Moves the clock. Deltas bear the database's time, so those since the last move are dated first."""

    def move(**span):
        TallyDelta.objects.update(at=timezone.now())
        tallies.fold("default", timezone.now())
        clock(**span)

    return move


@pytest.fixture
def scrape(client, configure):
    configure(METRICS_TOKEN=TOKEN)

    def get():
        response = client.get("/notifications/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
        assert response.status_code == 200
        return parse_metrics(response.text)

    return get


@pytest.fixture
def sentry():
    with SentryStandIn() as stand_in:
        yield stand_in
