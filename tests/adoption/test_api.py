import asyncio
import os
import signal
import sys
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from asgiref.sync import async_to_sync
from django.db import transaction
from django.utils import timezone

from notifications.api import Fallback, anotify, cancel, intent_finished, notify, record_consent
from notifications.delivery.receipts import apply_bounces
from notifications.evidence import Evidence
from notifications.ledger.leases import take_back_expired
from notifications.states import Cause, Outcome
from notifications.testing import Sandbox
from tests.shop import ORDER, count, order_email, reloaded, seller, standing, wait_for

pytestmark = pytest.mark.django_db
MINUTE = timedelta(minutes=1)
PHONE = "+14155550123"


@pytest.fixture
def alert(declare):
    declare("alert", fallback=Fallback("sms"), urgent=True)

    def send(email="ann@example.com", **options):
        to = seller(email=email, phone=PHONE)
        record_consent(to, source="test")
        return notify("alert", event="order:1", to=to, context=ORDER, **options)

    return send


@pytest.fixture
def sandbox(alert):
    with Sandbox() as entered:
        yield entered


@pytest.fixture
def connect():
    connected = []

    def connect_receiver(receiver):
        connected.append(receiver)
        intent_finished.connect(receiver)

    yield connect_receiver
    for receiver in connected:
        intent_finished.disconnect(receiver)


def bounce(intent):
    apply_bounces(["default"], [Evidence(Outcome.BOUNCED, Cause.BAD_ADDRESS, reference=intent.token)])


def order(number=1, **options):
    return notify("new_order", event=f"order:{number}", to=seller(), context=ORDER, **options)[0]


def test_a_scheduled_message_waits_for_its_time_and_a_past_one_goes_at_once(sandbox):
    later = order(1, send_at=timezone.now() + 60 * MINUTE)
    order(2, send_at=datetime(2001, 1, 1, tzinfo=UTC))
    sandbox.drain(skip_waits=59 * MINUTE)
    assert (len(sandbox.outbox), standing(later)) == (1, ("pending", "scheduled"))
    sandbox.drain(skip_waits=2 * MINUTE)
    assert len(sandbox.outbox) == 2


@pytest.mark.parametrize("send_at", ["tomorrow", datetime(2030, 1, 1), datetime.max.replace(tzinfo=UTC)])  # noqa: DTZ001
def test_an_unusable_time_goes_to_review_instead_of_raising(send_at):
    assert standing(order(send_at=send_at)) == ("review", "bad_data")


def test_cancelling_stops_what_waits_or_retries_and_leaves_what_a_provider_may_have(sandbox):
    sandbox.script("retry@example.com", "defer")
    sandbox.script("unknown@example.com", "timeout")
    intents = [
        notify("new_order", event="order:1", to=seller(name, email=f"{name}@example.com"), context=ORDER)[0]
        for name in ("sent", "retry", "unknown")
    ]
    sandbox.drain()
    intents += [order(send_at=timezone.now() + MINUTE), order(2)]

    assert cancel("order:1", type="seller_welcome") == cancel("order:1", recipient_id="seller:0") == 0
    assert (cancel("order:1"), cancel("order:1")) == (2, 0)
    states = [reloaded(intent).state for intent in intents]
    assert states == ["submitted", "cancelled", "unknown", "cancelled", "pending"]
    assert order().state == "cancelled"


def test_a_cancellation_rolls_back_with_its_transaction():
    intent = order()
    with transaction.atomic():
        assert cancel("order:1") == 1
        transaction.set_rollback(True)
    assert reloaded(intent).state == "pending"


def test_anotify_records_the_same_intents():
    async def view():
        email, _ = await anotify("new_order", event="order:1", to=seller(), context=ORDER)
        return email.key, email.state

    assert async_to_sync(view)() == (order().key, "pending")


@pytest.mark.parametrize(("answer", "minutes"), [("refuse", 0), ("bounce", 2)])
def test_the_fallback_goes_as_soon_as_the_email_fails(alert, sandbox, answer, minutes):
    sandbox.script("ann@example.com", answer)
    alert()
    sandbox.drain(skip_waits=minutes * MINUTE)
    assert len(sandbox.sms) == 1


@pytest.mark.parametrize("answers", [["no_receipt"], ["defer"] * 20, ["timeout"] * 2])
def test_the_fallback_goes_when_the_email_is_not_delivered_in_time(alert, sandbox, answers):
    sandbox.script("ann@example.com", *answers)
    alert()
    sandbox.drain(skip_waits=14 * MINUTE)
    assert not sandbox.sms
    sandbox.drain(skip_waits=2 * MINUTE)
    assert len(sandbox.sms) == 1


def test_a_delivered_email_drops_the_fallback(alert, sandbox):
    _, sms = alert()
    sandbox.drain(skip_waits=True)
    assert (sandbox.sms, standing(sms)) == ([], ("skipped", "fallback_not_needed"))


def test_with_plain_smtp_acceptance_drops_the_fallback(alert, pipeline):
    _, sms = alert()
    pipeline("smtp", "twilio").drain()
    assert standing(sms) == ("skipped", "fallback_not_needed")


@pytest.mark.parametrize("email", [None, "not an address"])
def test_without_a_usable_email_address_the_fallback_goes_at_once(alert, sandbox, email):
    alert(email)
    sandbox.drain()
    assert len(sandbox.sms) == 1


@pytest.mark.parametrize("email", [None, "not an address", "ann@example.com"])
def test_a_fallback_never_goes_before_send_at(alert, sandbox, email):
    sandbox.script("ann@example.com", "refuse")
    alert(email, send_at=timezone.now() + 60 * MINUTE)
    sandbox.drain(skip_waits=59 * MINUTE)
    assert not sandbox.outbox
    sandbox.drain(skip_waits=2 * MINUTE)
    assert len(sandbox.sms) == 1


def test_cancelling_an_event_does_not_start_its_fallback(alert, sandbox):
    alert()
    assert cancel("order:1") == 2
    sandbox.drain(skip_waits=True)
    assert not sandbox.outbox


def test_each_final_state_is_announced_once_whatever_other_receivers_do(sandbox, connect, caplog):
    heard, heard_async = [], []

    def fail(error, intent, **_):
        raise error(intent.destination)

    async def listen_async(intent, **_):
        await asyncio.sleep(0)
        heard_async.append((intent.channel, intent.state))

    def listen(intent, **_):
        heard.append((intent.channel, intent.state))

    for receiver in [partial(fail, ValueError), partial(fail, SystemExit), listen_async, listen, listen]:
        connect(receiver)
    intent = order_email()
    sandbox.drain(skip_waits=True)
    bounce(intent)
    sandbox.drain()

    assert heard == heard_async == [("sms", "skipped"), ("email", "delivered"), ("email", "failed")]
    assert caplog.text.count("receiver.failed") >= 6
    assert "ann@example.com" not in caplog.text


def test_a_receiver_that_outlasts_the_lease_is_not_called_for_ever(sandbox, connect):
    heard = []

    def slow(intent, **_):
        heard.append(intent.pk)
        if len(heard) < 10:
            take_back_expired("default", timezone.now() + 10 * MINUTE)

    connect(slow)
    order_email()
    sandbox.drain(skip_waits=True)
    assert len(heard) == 2


def test_a_bounce_that_lands_while_delivery_is_being_announced_is_announced_too(sandbox, connect):
    heard = []

    def listen(intent, **_):
        heard.append(intent.state)
        if intent.state == "delivered":
            bounce(intent)

    connect(listen)
    order_email()
    sandbox.drain(skip_waits=True)
    assert heard == ["skipped", "delivered", "failed"]


STUCK_RECEIVER = """
import os, pathlib, time
from config.settings import *
from notifications.signals import intent_finished

def stuck(intent, **_):
    folder = pathlib.Path(__file__).parent
    with (folder / "heard").open("a") as heard:
        print(intent.pk, intent.state, file=heard)
    if not (folder / "go").exists():
        time.sleep(120)

intent_finished.connect(stuck)
"""


@pytest.mark.full
@pytest.mark.django_db(transaction=True)
def test_a_stuck_receiver_delays_no_send_and_killing_its_worker_loses_no_signal(workers, simulator, tmp_path):
    (tmp_path / "stuck_settings.py").write_text(STUCK_RECEIVER)
    heard = tmp_path / "heard"
    environment = {
        "DJANGO_SETTINGS_MODULE": "stuck_settings",
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
    }
    running = workers(PROVIDERS=simulator.providers("smtp"), LEASE=3, environment=environment)
    first = order_email(number=1)
    wait_for(heard.exists)
    second = order_email(number=2)
    wait_for(lambda: count(state="submitted") == 2)

    (tmp_path / "go").touch()
    running.signal("maintenance", signal.SIGKILL)
    wait_for(lambda: not count(queue="maintenance"))
    lines = heard.read_text().splitlines()
    assert lines.count(f"{first.pk} submitted") == 2
    assert f"{second.pk} submitted" in lines
