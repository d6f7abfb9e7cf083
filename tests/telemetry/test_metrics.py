import math
import sys

import pytest
from django.core.handlers.base import BaseHandler
from django.db import connections
from django.utils import timezone

from config.embedded.process import free_port
from notifications.api import notify_many
from notifications.ledger.audit import Staff
from notifications.ledger.health import record_heartbeat
from notifications.ledger.sql import fetch, housekeeping
from notifications.operations import bulk
from notifications.simulator import Fate
from notifications.states import ROLES
from notifications.urls import urlpatterns
from tests.shop import order_email, order_notice
from tests.telemetry.observers import TOKEN

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("token", "header", "status"),
    [
        ("", "", 403),
        ("", "Bearer ", 403),
        (TOKEN, "", 401),
        (TOKEN, "Bearer wröng", 401),
        (TOKEN, f"Basic {TOKEN}", 401),
        (TOKEN, f"bearer {TOKEN}", 200),
    ],
)
def test_only_the_token_opens_the_metrics(client, configure, token, header, status):
    configure(METRICS_TOKEN=token)
    response = client.get("/notifications/metrics", headers={"Authorization": header})
    assert (response.status_code, "region_up" in response.text) == (status, status == 200)


def test_a_missing_extra_is_named(client, configure, monkeypatch):
    configure(METRICS_TOKEN=TOKEN)
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    response = client.get("/notifications/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
    assert (response.status_code, "notifications[metrics]" in response.text) == (501, True)


def test_the_figures_are_those_of_the_ledger(pipeline, scrape, later):
    fates = [Fate.HARD_BOUNCE, Fate.TEMPORARY_ONCE, Fate.COMPLAINT, Fate.NO_RECEIPT]
    for number, address in enumerate(["ann@gmail.com", *(fate.address for fate in fates)]):
        order_email(address, number)
    running = pipeline("resend")
    for span in ({"minutes": 2}, {"minutes": 10}, {"minutes": 1}):
        running.drain()
        later(**span)

    metrics = scrape()
    assert metrics.total("recorded_total", channel="email", version="1", region="default") == 5
    assert (metrics.total("attempts_total"), metrics.total("retries_total")) == (6, 1)
    assert metrics.total("submitted_total", domain="gmail.com") == 1
    assert metrics.total("submission_latency_seconds_bucket", le="60.0") == 4
    assert metrics.total("submission_latency_seconds_bucket", le="+Inf") == 5
    assert metrics.total("objective_ratio", channel="email") == 0.8
    assert metrics.total("attempts_per_intent", channel="email") == 1.2
    assert metrics.total("permanent_failure_ratio", channel="email") == 0.2
    assert metrics.total("complaint_ratio", channel="email") == 0.2
    assert metrics.total("outcomes", outcome="complained") == 1
    assert math.isnan(metrics.total("objective_ratio", channel="sms"))
    assert {sample.labels.get("domain", "") for sample in metrics} == {"", "gmail.com"}

    later(hours=72)
    assert scrape().total("poll_age_seconds", channel="email") > 70 * 3600
    running.drain()
    later(seconds=1)
    assert scrape().total("unconfirmed_ratio", channel="email") == 1


def test_no_counter_goes_down_on_a_replay_or_when_rows_are_pruned(pipeline, scrape):
    def counters():
        return [sample for sample in scrape() if sample.name.endswith(("_total", "_bucket", "_count"))]

    notify_many([order_notice(1), order_notice(2, email=Fate.CONTENT_REJECTED.address)])
    pipeline("resend").drain()
    before = counters()
    started = bulk.start("default", Staff("ann", "test"), bulk.Action.REPLAY, bulk.Selection(everything=True))
    assert bulk.advance("default", started.pk).changed == 1
    with housekeeping("default"):
        fetch("default", "DELETE FROM notifications_intent", {})

    assert scrape().total("intents") == 0
    assert sorted(map(repr, counters())) == sorted(map(repr, before)) != []


def test_another_sessions_open_transaction_shows(scrape):
    other = connections.create_connection("default")
    with other.cursor() as cursor:
        cursor.execute("BEGIN; SELECT pg_sleep(0.05)")
        age = scrape().total("oldest_transaction_age_seconds")
    other.close()
    assert age >= 0.05


@pytest.fixture
def eu_is_down(configure, monkeypatch):
    configure(REGIONS={"us": {"DATABASE": "default"}, "eu": {"DATABASE": "eu"}})
    real, connections["eu"] = connections["eu"], connections.create_connection("eu")
    connections["eu"].settings_dict = {**real.settings_dict, "PORT": free_port()}
    monkeypatch.setitem(connections.settings["eu"], "ATOMIC_REQUESTS", True)
    yield
    connections["eu"] = real


@pytest.mark.django_db(databases=["default", "eu"])
def test_one_regions_outage_is_a_metric_and_leaves_the_web_servers_ready(eu_is_down, scrape, client):
    metrics = scrape()
    assert (metrics.total("region_up", region="us"), metrics.total("region_up", region="eu")) == (1, 0)
    assert client.get("/notifications/health/ready").status_code == 200


@pytest.mark.django_db(databases=["default", "eu"])
@pytest.mark.parametrize("pattern", urlpatterns, ids=lambda pattern: pattern.name)
def test_no_public_page_needs_every_region_under_atomic_requests(eu_is_down, pattern):
    assert BaseHandler().make_view_atomic(pattern.callback) is pattern.callback


@pytest.mark.django_db(databases=["default", "eu"])
def test_with_no_database_a_web_server_is_live_but_not_ready(eu_is_down, configure, client):
    configure(REGIONS={"eu": {"DATABASE": "eu"}})
    answers = [client.get(f"/notifications/health/{name}") for name in ("live", "ready", "workers")]
    assert [(answer.status_code, answer.text) for answer in answers] == [
        (200, "ok\n"),
        (503, "not ok\n"),
        (503, "not ok\n"),
    ]


def test_the_workers_check_passes_once_every_role_is_heard(client):
    for role in ROLES:
        assert client.get("/notifications/health/workers").status_code == 503
        record_heartbeat("default", role, timezone.now())
    assert client.get("/notifications/health/workers").status_code == 200
