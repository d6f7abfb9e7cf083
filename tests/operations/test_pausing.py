import time

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from notifications.api import notify_many
from notifications.delivery.receipts import apply_bounces
from notifications.evidence import Evidence
from notifications.exceptions import ActionRefused
from notifications.ledger.holds import holds_in_force
from notifications.models import Attempt, AuditEntry, Hold, Intent
from notifications.operations import pausing
from notifications.operations.pausing import park_held, pause, resume
from notifications.states import Cause, Outcome
from tests.operations.desk import DB, STAFF, command
from tests.shop import (
    count,
    heard,
    order_email,
    order_notice,
    order_sms,
    reloaded,
    standing,
    wait_for,
    welcome_notice,
)


@pytest.mark.parametrize(
    "scope",
    [
        {},
        {"queue": "send"},
        {"queue": "notifications.send"},
        {"queue": "relay"},
        {"channel": "email"},
        {"provider": "smtp"},
        {"type": "new_order", "version": 1},
        {"cohort": ["seller:73"]},
    ],
    ids=str,
)
def test_a_pause_spends_no_attempt_and_its_work_goes_out_on_resuming(pipeline, simulator, scope):
    workers, before = pipeline("smtp"), order_email(number=1)
    hold = pause(DB, STAFF, **scope)
    during = order_email(number=2)
    workers.drain()
    assert standing(before) == standing(during) == ("pending", "")
    assert not Attempt.objects.exists()

    assert resume(DB, STAFF, **scope) == ([hold], [])
    workers.drain()
    assert count(state="submitted", attempts=1) == len(simulator["smtp"].received) == 2
    assert list(AuditEntry.objects.order_by("pk").values_list("action", "actor", "reason")) == [
        ("pause", "oncall", "incident 12"),
        ("resume", "oncall", "incident 12"),
    ]


@pytest.mark.parametrize(
    ("scope", "complaint"),
    [
        ({"queue": "sned"}, "Did you mean 'send'"),
        ({"channel": "EMAIL"}, "Did you mean 'email'"),
        ({"channel": "fax"}, "Choose from: email, sms"),
        ({"provider": "twillio"}, "Did you mean 'twilio'"),
        ({"provider": "twilio", "channel": "email"}, "twilio sends no email"),
        ({"type": "new-order"}, "Did you mean 'new_order'"),
        ({"type": "seller_welcome", "provider": "twilio"}, "not sent by sms"),
        ({"version": 1}, "name the type too"),
        ({"type": "new_order", "version": 0}, "Its versions: 1"),
        ({"batch": "import-841"}, "Did you mean 'import-814'"),
        ({"cohort": ["seller:1", "seler:1"]}, "1 of the cohort's recipient ids have no intent: 'seler:1'"),
        ({"batch": "import-814", "type": "seller_welcome"}, "No intent in that batch"),
        ({"cohort": ["ann@example.com"]}, "not of addresses.$"),
        ({"cohort": map(str, range(10_001))}, "at most 10,000"),
        ({"queue": "maintenance", "type": "new_order"}, "as a whole"),
    ],
)
def test_a_pause_that_would_cover_nothing_is_refused(pipeline, scope, complaint):
    pipeline("smtp", "twilio")
    notify_many([order_notice(1)], batch="import-814")
    with pytest.raises(ActionRefused, match=complaint):
        pause(DB, STAFF, **scope)
    assert not Hold.objects.exists()


def test_resuming_names_what_is_still_paused_and_refuses_what_never_was(db):
    wide, narrow = pause(DB, STAFF), pause(DB, STAFF, type="new_order")
    assert pause(DB, STAFF) == wide
    with pytest.raises(ActionRefused, match=f"the send queue. In force: hold {wide.pk} on all sending; "):
        resume(DB, STAFF, queue="send")
    assert resume(DB, STAFF, wide.pk) == ([wide], [narrow])
    with pytest.raises(ActionRefused, match="with the id"):
        resume(DB, STAFF, wide.pk)


def test_held_rows_are_parked_in_batches_and_then_cost_no_write(
    pipeline, monkeypatch, django_assert_num_queries
):
    monkeypatch.setattr(pausing, "LOOK_AHEAD", 20)
    hold = pause(DB, STAFF, batch="import", ahead=True)
    notify_many(map(welcome_notice, range(50)), batch="import")

    parked = []
    while park_held(DB, timezone.now()):
        parked.append(count(held_by=hold.pk))
    assert parked == [20, 40, 50]
    with django_assert_num_queries(2):  # the holds, and the first row of each line
        assert not park_held(DB, timezone.now())

    other, workers = order_email(), pipeline("smtp")
    workers.drain()
    assert count(state="submitted") == count(pk=other.pk, state="submitted") == 1
    resume(DB, STAFF, hold.pk)
    workers.drain()
    assert count(state="submitted", attempts=1) == 51


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    queue=st.sampled_from(["", "send", "relay", "retry"]),
    channel=st.sampled_from(["", "email", "sms"]),
    type=st.sampled_from(["", "new_order", "seller_welcome"]),
    version=st.sampled_from([None, 1, 2]),
    batch=st.sampled_from(["", "a"]),
    cohort=st.lists(st.sampled_from(["seller:1", "seller:3"]), max_size=2),
)
def test_parking_takes_exactly_the_rows_that_a_worker_would_hold(db, **scope):
    with transaction.atomic():
        notify_many([order_notice(1, phone="+14155550123"), welcome_notice(2)], batch="a")
        notify_many([order_notice(3, phone="+14155550124"), welcome_notice(1)])
        Hold.objects.create(**scope, created_at=timezone.now())
        park_held(DB, timezone.now())
        [hold] = holds_in_force(DB)
        for intent in Intent.objects.all():
            assert bool(intent.held_by) == (hold.is_narrow and hold.covers(intent, intent.queue, ""))
        transaction.set_rollback(True)


def test_a_paused_provider_s_work_is_not_parked_but_fails_over(pipeline):
    workers, intent = pipeline("resend", "backup"), order_email()
    pause(DB, STAFF, provider="resend")
    park_held(DB, timezone.now())
    workers.drain()
    assert reloaded(intent).provider == "backup"


def test_with_polling_paused_leases_run_out_and_no_observation_is_lost(pipeline, clock):
    workers = pipeline("resend", "twilio")
    email, sms = order_email(number=1), order_sms(number=2)
    workers.drain()
    clock(minutes=2)
    workers.dispatcher.sweep(timezone.now())
    assert workers.dispatcher.hand_out(timezone.now()) == 2
    pause(DB, STAFF, queue="poll")

    clock(minutes=2)
    pipeline().drain()  # other workers: those that took the two have gone
    assert count(state="submitted", leased_until=None) == 2
    assert heard(sms) == [("reply", "accepted")]
    bounce = Evidence(Outcome.BOUNCED, cause=Cause.BAD_ADDRESS, reference=email.token)
    assert apply_bounces([DB], [bounce]) == 1

    resume(DB, STAFF, queue="poll")
    pipeline().drain()
    assert standing(email) == ("failed", "bad_address")
    assert heard(sms) == [("reply", "accepted"), ("poll", "delivered")]


@pytest.mark.full
def test_a_pause_stops_real_workers_within_two_seconds_and_survives_a_restart(workers, simulator):
    providers = simulator.providers("smtp", RATE=40)
    running = workers(PROVIDERS=providers)
    notify_many(map(welcome_notice, range(200)))
    wait_for(lambda: count(state="submitted") >= 10)

    command("pause --queue send --reason incident")
    time.sleep(2)
    sent, opened = len(simulator["smtp"].received), Attempt.objects.count()
    running.stop()
    workers(PROVIDERS=providers)
    order_email()
    time.sleep(4)
    assert len(simulator["smtp"].received) == sent < 200
    assert Attempt.objects.count() == opened

    command("resume --queue send --reason over")
    wait_for(lambda: count(state="submitted") == 201)
    # A busy worker that misses its turn on the quota withdraws that attempt, and it is not spent.
    assert count(spent=1) == len(simulator["smtp"].received) == 201


def test_with_every_provider_paused_resuming_any_one_sends_the_backlog(pipeline):
    workers, intent = pipeline("resend", "backup"), order_email()
    for provider in ("resend", "backup"):
        pause(DB, STAFF, provider=provider)
    workers.drain()
    park_held(DB, timezone.now())
    assert reloaded(intent).held_by

    resume(DB, STAFF, provider="backup")
    park_held(DB, timezone.now())
    workers.drain()
    assert (reloaded(intent).state, reloaded(intent).provider) == ("submitted", "backup")
