from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from notifications.api import notify_many
from notifications.delivery.gates import Gate
from notifications.ledger.health import read_health
from notifications.models import Intent, ProviderHealth
from notifications.policy import pacing
from notifications.simulator import Fate
from notifications.states import Queue
from tests.shop import count, order_email, order_notice, order_sms, reloaded, wait_for


@pytest.fixture
def ask(db, configure, simulator):
    """`ask(queue)` gives the turns that one more worker gets from an account with a quota of 50."""
    configure(PROVIDERS=simulator.providers("resend", RATE=50))

    def turns(queue, urgent=False):
        gate = Gate("default", "resend", queue)
        gate.breaker.health = read_health("default", ["resend"])["resend"]
        return gate.grant(1000, urgent, timezone.now(), last_resort=True)

    return turns


def book_until(seconds):
    read_health("default", ["resend"])
    ProviderHealth.objects.update(next_send_at=timezone.now() + timedelta(seconds=seconds))


@given(st.integers(1, 5000))
def test_turns_used_as_late_as_is_tolerated_still_fit_the_quota(rate):
    assert (1 + pacing.TOLERANCE) // pacing.spacing(rate) + 1 <= rate


def test_the_quota_goes_to_urgent_sends_then_retries_then_patient_sends_then_polls(ask):
    order = [(Queue.SEND, True), (Queue.RETRY, False), (Queue.SEND, False), (Queue.POLL, False)]
    horizons = [pacing.horizon(*work) for work in order]
    assert horizons == sorted(set(horizons), reverse=True)

    assert ask(Queue.POLL)
    assert ask(Queue.SEND, urgent=True)
    book_until(10)
    assert [ask(*work) for work in order] == [[]] * 4


def test_polls_have_a_cap_below_the_quota(ask):
    gate = Gate("default", "resend", Queue.POLL)
    assert pacing.lookup_rate(gate.account, providers_cap=None) == 25
    assert pacing.lookup_rate(gate.account, providers_cap=1) == 1


@pytest.mark.parametrize(
    ("queue", "state", "handed"), [("poll", "submitted", 40), ("retry", "retrying", 100)]
)
def test_the_relay_hands_background_work_only_what_it_can_soon_begin(pipeline, queue, state, handed):
    relay = pipeline("resend", CONCURRENCY=200, LOOKUP_RATE=20).dispatcher
    notify_many(order_notice(number) for number in range(150))
    Intent.objects.filter(state="pending").update(queue=queue, state=state)
    relay.sweep(timezone.now())

    assert relay.hand_out(timezone.now()) == handed


def test_after_an_outage_the_rate_ramps_up(ask, clock):
    now = timezone.now()
    rates = [pacing.send_rate(50, now + timedelta(seconds=left), now) for left in (20, 5, 2.5, 0)]
    assert rates == [5, 12.5, 25, 50]

    book_until(0)
    ProviderHealth.objects.update(ramp_until=now + timedelta(seconds=20))
    assert len(ask(Queue.SEND, urgent=True)) == 2


def test_a_retry_after_heard_by_one_worker_stops_the_others(pipeline, simulator, clock):
    order_email(Fate.RATE_LIMITED_ONCE.address, 1)
    first, second = pipeline("resend"), pipeline()
    first.drain()
    assert ProviderHealth.objects.get().blocked_until
    ProviderHealth.objects.update(blocked_until=timezone.now() + timedelta(minutes=1))
    intent = order_email(number=2)
    second.drain(patience=0.1)
    assert (reloaded(intent).attempts, simulator["resend"].requests) == (0, 1)

    clock(seconds=61)
    second.drain()
    assert count(state="submitted") == 2


def test_a_rate_limited_lookup_slows_every_poller_and_no_send(pipeline, simulator, clock):
    workers = pipeline("resend")
    order_email(number=1)
    workers.drain()
    clock(seconds=61)
    simulator.set_fault("resend", "rate-limit")
    workers.drain()

    assert ProviderHealth.objects.get().blocked_until is None
    assert Gate("default", "resend", Queue.POLL).grant_lookups(1) == []


def test_a_small_quota_still_leaves_room_to_search_for_an_unknown(pipeline, configure, simulator, clock):
    intent, workers = order_sms(Fate.REPLY_LOST_ONCE.number), pipeline("twilio")
    workers.drain()
    workers = pipeline("twilio", RATE=5)
    clock(seconds=6)
    workers.drain()

    assert (reloaded(intent).state, reloaded(intent).attempts) == ("delivered", 1)


@pytest.mark.full
def test_four_workers_share_one_quota_of_fifty_a_second(workers, simulator):
    """Over the whole run, as a busy simulator sees calls in bunches. The benchmark looks at each second."""
    notify_many(order_notice(number) for number in range(400))
    workers(PROVIDERS=simulator.providers("resend", RATE=50), SEND_WORKERS=4)
    wait_for(lambda: count(state="submitted") == 400, timeout=120)

    arrivals = [message.arrived_at for message in simulator["resend"].received]
    assert simulator["resend"].requests == 400
    assert max(arrivals) - min(arrivals) > 399 / 50
