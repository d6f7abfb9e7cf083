import signal
from datetime import timedelta

import pytest
from django.utils import timezone

from config.embedded.process import free_port
from config.embedded.servers import Redis
from notifications.api import notify_many
from notifications.ledger import health
from notifications.ledger.audit import Staff
from notifications.operations.pausing import pause
from notifications.queues import Publisher
from notifications.reports import diagnosis, status
from notifications.reports.dashboard import dashboard_of
from notifications.states import ROLES
from tests.shop import order_email, order_notice, wait_for

pytestmark = pytest.mark.django_db


def diagnosed():
    return dashboard_of("default", timezone.now()).diagnosis


def heard(**ages):
    for role in ROLES:
        health.record_heartbeat("default", role, timezone.now() - timedelta(seconds=ages.get(role, 0)))


@pytest.fixture
def broker(configure):
    with Redis() as server:
        configure(BROKER_URL=server.url)
        yield server


def test_when_all_answer_nobody_is_at_fault():
    heard()
    assert diagnosed().fault == "none"


def test_before_the_first_run_it_says_what_to_start():
    assert "notifications run" in diagnosed().next_step


def test_silence_is_the_brokers_if_it_does_not_answer(configure):
    configure(BROKER_URL=f"redis://:secret@127.0.0.1:{free_port()}/0")
    heard(**dict.fromkeys(ROLES, 40))
    assert diagnosed().fault == "broker"


def test_silence_is_beats_until_messages_pile_up_unread(broker):
    heard(**dict.fromkeys(ROLES, 40))
    assert diagnosed().fault == "beat"

    publisher = Publisher("default")
    publisher.wake_relay()
    publisher.close()
    assert diagnosed().fault == "workers"


@pytest.mark.parametrize(
    ("ages", "named"),
    [({"send": 40}, "send"), ({"beat": 40, "relay": 40, "send": 40, "retry": 40, "poll": 40}, "relay")],
)
def test_only_the_first_silent_worker_is_named(ages, named):
    heard(**ages)
    assert diagnosed().sentence == f"Our workers are at fault: nothing is working on {named}."


def test_a_provider_that_is_down_is_named(pipeline, simulator):
    running = pipeline("resend")
    simulator.set_fault("resend", "down")
    notify_many([order_notice(number) for number in range(8)])
    running.drain(patience=0.1)
    heard()
    assert diagnosed().fault == "provider"
    assert "resend is out of use" in diagnosed().sentence


def test_a_backlog_is_ours_unless_the_provider_throttles_or_a_pause_holds_it(pipeline, later):
    pipeline("resend")
    order_email()
    later(minutes=2)
    heard()
    assert diagnosed().fault == "workers"

    health.read_health("default", ["resend"])
    health.advance("default", "resend", {"blocked_until": timezone.now() + timedelta(minutes=1)})
    assert diagnosed().fault == "provider"

    pause("default", Staff("ann", "test"))
    assert diagnosed().fault == "hold"


@pytest.mark.full
def test_each_process_that_really_stops_is_named(workers, broker, monkeypatch):
    monkeypatch.setattr(diagnosis, "TICKS_MISSED_AFTER", 4)
    monkeypatch.setattr(status, "SILENT_AFTER", 14)
    running = workers(BROKER_URL=broker.url)
    for role, expected in [("beat", "Beat is at fault"), ("relay", "on relay."), ("poll", "on poll.")]:
        wait_for(lambda: diagnosed().fault == "none")
        running.signal(role, signal.SIGSTOP)
        wait_for(lambda expected=expected: expected in diagnosed().sentence)
        running.signal(role, signal.SIGCONT)

    wait_for(lambda: diagnosed().fault == "none")
    broker.stop()
    wait_for(lambda: diagnosed().fault != "none")
    assert diagnosed().fault == "broker"
