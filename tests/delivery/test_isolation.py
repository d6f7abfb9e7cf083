"""Trouble with one row, one reply or one receiver stays with that one."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.mail import send_mail
from django.db import connection, connections, transaction
from django.utils import timezone

from notifications.api import intent_finished
from notifications.delivery.maintenance import FollowUps
from notifications.evidence import Evidence
from notifications.exceptions import RenderError
from notifications.ledger import outcomes
from notifications.ledger.snapshots import lock_snapshots
from notifications.models import Intent, ProviderHealth
from notifications.providers.smtp import Smtp
from notifications.simulator import Fate
from notifications.states import Cause, Outcome, Queue
from tests.shop import count, order_email, reloaded, standing

ODD = "odd@example.com"


def steps_until_idle(workers, limit=200):
    """Unlike `drain`, it ends even if the engine never does."""
    workers.dispatcher.sweep(timezone.now())
    workers.dispatcher.hand_out(timezone.now())
    for _ in range(limit):
        if workers.engines[Queue.SEND].step() is None:
            return
        time.sleep(0.01)
    pytest.fail("The engine is still busy.")


@pytest.mark.parametrize("text", ["\0", "\ud800"], ids=["NUL", "surrogate"])
def test_a_change_that_cannot_be_stored_goes_to_review(transactional_db, pipeline, monkeypatch, text):
    build = Smtp.build

    def refuse_one(self, message):
        if message.destination == ODD:
            raise RenderError(text)
        return build(self, message)

    monkeypatch.setattr(Smtp, "build", refuse_one)
    odd, other = order_email(ODD, 1), order_email(number=2)
    steps_until_idle(pipeline("smtp"))

    assert [standing(odd), standing(other)] == [("review", "render_error"), ("submitted", "")]


def test_a_row_that_the_database_will_not_change_is_not_offered_again_at_once(
    transactional_db, pipeline, simulator
):
    odd, other = order_email(ODD, 1), order_email(number=2)
    with connection.cursor() as cursor:
        cursor.execute(
            f"ALTER TABLE notifications_intent ADD CONSTRAINT odd CHECK (id <> {odd.pk} OR revision < 2)"
        )
        try:
            steps_until_idle(pipeline("smtp"))
        finally:
            cursor.execute("ALTER TABLE notifications_intent DROP CONSTRAINT odd")

    assert (reloaded(odd).state, reloaded(other).state) == ("queued", "submitted")
    assert simulator["smtp"].requests == 1


def test_an_abandoned_attempt_that_cannot_be_recorded_stops_no_other_work(transactional_db, pipeline):
    odd, other = order_email(ODD, 1), order_email(number=2)
    long_ago = timezone.now() - timedelta(minutes=1)
    Intent.objects.filter(state="pending").update(
        state="sending", attempts=1, provider="smtp", opened_at=long_ago, leased_until=long_ago
    )
    fresh = order_email(number=3)
    with connection.cursor() as cursor:
        cursor.execute(
            f"ALTER TABLE notifications_intent ADD CONSTRAINT odd CHECK (id <> {odd.pk} OR revision < 1)"
        )
        try:
            pipeline("smtp").dispatcher.step()
        finally:
            cursor.execute("ALTER TABLE notifications_intent DROP CONSTRAINT odd")

    assert [reloaded(intent).state for intent in (odd, other, fresh)] == ["sending", "unknown", "queued"]


@pytest.mark.parametrize(
    "answer",
    [
        Evidence(Outcome.ACCEPTED, provider_id=12345),
        Evidence(Outcome.REFUSED, Cause.RATE_LIMITED, retry_after="soon"),
        asyncio.CancelledError(),
    ],
    ids=["a number for an id", "text for a wait", "cancelled"],
)
def test_an_adapters_unusable_answer_is_an_unknown_on_its_own_row(pipeline, monkeypatch, answer):
    send = Smtp.send

    async def spoil_one(self, message, payload, still_ours):
        if message.destination != ODD:
            return await send(self, message, payload, still_ours)
        if isinstance(answer, BaseException):
            raise answer
        return answer

    monkeypatch.setattr(Smtp, "send", spoil_one)
    odd, other = order_email(ODD, 1), order_email(number=2)
    steps_until_idle(pipeline("smtp"))

    assert [standing(odd), standing(other)] == [("unknown", "unfamiliar"), ("submitted", "")]


def test_a_lock_on_one_abandoned_attempt_does_not_stop_the_relay(transactional_db, pipeline):
    abandoned, other, workers = order_email(ODD, 1), order_email(number=2), pipeline("smtp")
    lapsed = timezone.now() - timedelta(seconds=1)
    Intent.objects.filter(pk=abandoned.pk).update(state="sending", attempts=1, leased_until=lapsed)

    def work():
        try:
            workers.drain()
        finally:
            connections.close_all()

    with transaction.atomic(), ThreadPoolExecutor(1) as pool:
        lock_snapshots("default", [abandoned.pk])
        pool.submit(work).result()
    assert reloaded(other).state == "submitted"

    workers.drain()
    assert reloaded(abandoned).state == "unknown"


def test_a_slow_database_does_not_make_a_send_miss_its_turn_for_ever(pipeline, simulator, monkeypatch):
    write = outcomes.write

    def commit_slowly(using, changes):
        if attempts := [change.attempt.number for change in changes if change.attempt]:
            assert max(attempts) < 8
            time.sleep(0.2)
        return write(using, changes)

    monkeypatch.setattr(outcomes, "write", commit_slowly)
    intent = order_email()
    pipeline("smtp", RATE=10).drain()

    assert (reloaded(intent).state, reloaded(intent).spent, simulator["smtp"].requests) == ("submitted", 1, 1)


def test_mail_from_an_unverified_sender_holds_nobody_else(pipeline, settings):
    settings.EMAIL_BACKEND = "notifications.mail.EmailBackend"
    for number in range(20):
        refused = Fate.ACCOUNT_REFUSED.address.replace("@", f"+{number}@")
        send_mail("Hello", "Text", "stray@example.org", [refused])
    workers = pipeline("smtp")
    workers.drain(patience=0.1)
    good = order_email()
    workers.drain(patience=0.1)

    assert (reloaded(good).state, count(state="retrying", spent=0)) == ("submitted", 20)
    assert not ProviderHealth.objects.exclude(tripped_at=None).exists()


@pytest.mark.django_db(transaction=True, databases=["default", "eu"])
def test_a_receiver_gets_a_new_connection_once_its_own_database_has_dropped_it(pipeline):
    heard, follow_ups = [], FollowUps("default", lambda: None)

    def receiver(intent, **_):
        Intent.objects.using("eu").exists()
        heard.append(intent.pk)

    with connections["eu"].cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        [pid] = cursor.fetchone()
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(%s, 5000)", [pid])
    intent_finished.connect(receiver)
    try:
        for number in range(2):
            intent = order_email("not an address", number)
            follow_ups.offer([intent.pk], more=False)
            follow_ups.step()
    finally:
        intent_finished.disconnect(receiver)
        connections["eu"].close()

    assert intent.pk in heard
