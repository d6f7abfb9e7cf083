from datetime import timedelta
from email import message_from_bytes, policy

import pytest
from django.utils import timezone

from notifications.api import (
    RetryPolicy,
    cancel,
    notify,
    notify_many,
    record_consent,
    set_preference,
    withdraw_consent,
)
from notifications.delivery import sending
from notifications.models import Attempt, Suppression
from notifications.providers.smtp import Smtp
from notifications.simulator import Fate
from tests.shop import ORDER, count, heard, order_email, order_notice, order_sms, reloaded, seller, standing


def test_an_email_goes_out_over_smtp_and_is_finished_when_accepted(pipeline, simulator):
    intent = order_email()
    pipeline("smtp").drain()

    [received] = simulator["smtp"].received
    assert "8421" in message_from_bytes(received.payload, policy=policy.default)["Subject"]
    assert received.destination == "ann@example.com"
    assert standing(intent) == ("submitted", "")
    assert reloaded(intent).finished_at
    assert list(Attempt.objects.values_list("number", "provider", "rule")) == [
        (1, "smtp", "transactional_email")
    ]


def test_one_permanent_failure_among_a_hundred_leaves_the_others_untouched(pipeline, simulator):
    notices = [order_notice(number) for number in range(99)]
    notices.insert(1, order_notice(99, email=Fate.BAD_ADDRESS.address))
    notify_many(notices)
    pipeline("smtp").drain()

    assert count(state="submitted", attempts=1) == len(simulator["smtp"].received) == 99
    assert count(state="failed", reason="bad_address") == 1
    assert list(Suppression.objects.values_list("address", "reason")) == [
        (Fate.BAD_ADDRESS.address, "bounce")
    ]


def test_a_dead_address_is_not_tried_again_in_any_letter_case(pipeline, simulator):
    workers = pipeline("smtp")
    order_email(Fate.BAD_ADDRESS.address, 1)
    workers.drain()
    second = order_email(Fate.BAD_ADDRESS.address.upper(), 2)
    workers.drain()

    assert standing(second) == ("suppressed", "bounce")
    assert simulator["smtp"].requests == 1


def test_a_fault_of_ours_fails_the_message_and_suppresses_nobody(pipeline, caplog):
    intent = order_email(Fate.CONTENT_REJECTED.address)
    pipeline("smtp").drain()

    assert standing(intent) == ("failed", "rejected")
    assert not Suppression.objects.exists()
    assert ("WARNING", "intent.failed") in [(line.levelname, line.event) for line in caplog.records]


@pytest.mark.parametrize(
    ("account", "fate"), [("smtp", Fate.TEMPORARY_ONCE), ("resend", Fate.RATE_LIMITED_ONCE)]
)
def test_a_retry_waits_until_it_is_due_and_then_succeeds(pipeline, simulator, clock, account, fate):
    intent, workers = order_email(fate.address), pipeline(account)
    workers.drain()
    workers.drain()
    assert (reloaded(intent).state, reloaded(intent).attempts) == ("retrying", 1)

    clock(seconds=6)
    workers.drain()
    assert heard(intent) == [("reply", "refused"), ("reply", "accepted")]
    assert len(simulator[account].received) == 1


def test_a_poison_row_spends_its_budget_and_stalls_nobody(pipeline, simulator, clock, monkeypatch):
    send = Smtp.send

    async def choke(self, message, payload, still_ours):
        evidence = await send(self, message, payload, still_ours)
        simulator["smtp"]._tripped.clear()  # so that the reserved address fails every time
        return evidence

    monkeypatch.setattr(Smtp, "send", choke)
    poison, workers = order_email(Fate.TEMPORARY_ONCE.address), pipeline("smtp")
    for number in range(10):
        healthy = order_email(number=number)
        workers.drain()
        assert standing(healthy) == ("submitted", "")
        clock(hours=2, minutes=30)

    assert standing(poison) == ("review", "attempts_spent")
    assert reloaded(poison).attempts == 8


def test_retries_stop_at_the_age_limit(pipeline, simulator, clock, declare):
    declare("brief", retry=RetryPolicy(retry_for=timedelta(seconds=10)))
    intent, workers = order_email(type="brief"), pipeline("smtp")
    simulator.set_fault("smtp", "temporary")
    workers.drain()
    clock(seconds=6)
    workers.drain()

    assert standing(intent) == ("review", "too_old")


def test_an_error_while_preparing_one_row_affects_only_that_row(pipeline, monkeypatch, caplog):
    compose = sending.compose

    def fail_for_one(intent, submission):
        if intent.destination == "odd@example.com":
            raise ValueError(intent.destination)
        return compose(intent, submission)

    monkeypatch.setattr(sending, "compose", fail_for_one)
    odd, other = order_email("odd@example.com", 1), order_email(number=2)
    pipeline("smtp").drain()

    assert [standing(odd), standing(other)] == [("review", "render_error"), ("submitted", "")]
    assert "ValueError" in caplog.text
    assert "odd@example.com" not in caplog.text


def test_an_adapter_that_raises_leaves_an_unknown_outcome_on_its_own_row(pipeline, monkeypatch):
    send = Smtp.send

    async def raise_for_one(self, message, payload, still_ours):
        if message.destination == "odd@example.com":
            raise KeyError
        return await send(self, message, payload, still_ours)

    monkeypatch.setattr(Smtp, "send", raise_for_one)
    odd = order_email("odd@example.com")
    notify_many(order_notice(number) for number in range(49))
    pipeline("smtp").drain()

    assert reloaded(odd).state == "unknown"
    assert count(state="submitted") == 49


def test_sms_needs_consent_that_still_stands(pipeline, simulator):
    never = order_sms("+14155550101", 1, consent=False)
    withdrawn = order_sms("+14155550102", 2)
    withdraw_consent(seller(phone="+14155550102"))
    given = order_sms("+14155550103", 3)
    pipeline("twilio").drain()

    assert [standing(never), standing(withdrawn)] == [("skipped", "no_consent")] * 2
    assert standing(given) == ("submitted", "")
    assert [message.destination for message in simulator["twilio"].received] == ["+14155550103"]


def test_a_refusal_outlasts_an_older_opt_in_that_is_recorded_afterwards(pipeline):
    to = seller(phone="+14155550123")
    assert withdraw_consent(to, source="settings") == 0
    record_consent(to, source="old list", at=timezone.now() - timedelta(days=1))
    intent = order_sms(consent=False)
    pipeline("twilio").drain()
    assert standing(intent) == ("skipped", "no_consent")


def test_a_channel_without_a_provider_is_skipped(pipeline):
    intent = order_sms()
    pipeline("smtp").drain()
    assert standing(intent) == ("skipped", "no_provider")


def test_a_preference_set_after_intake_stops_the_send(pipeline):
    intent = order_email()
    set_preference(seller(), "new_order", "email", wanted=False)
    pipeline("smtp").drain()
    assert standing(intent) == ("skipped", "preference")


def test_an_expired_intent_is_not_sent(pipeline, declare, clock):
    declare("fleeting", expires_after=timedelta(minutes=5))
    intent = order_email(type="fleeting")
    clock(minutes=6)
    pipeline("smtp").drain()
    assert standing(intent) == ("expired", "expired")


def test_a_later_send_waits_and_can_be_cancelled(pipeline, clock):
    workers, later = pipeline("smtp"), timezone.now() + timedelta(hours=1)
    kept, dropped = (
        notify("new_order", event=event, to=seller(), context=ORDER, send_at=later)[0] for event in ("a", "b")
    )
    workers.drain()
    assert standing(kept) == ("pending", "scheduled")

    assert cancel("b") == 1
    clock(hours=1)
    workers.drain()
    assert [standing(kept), standing(dropped)] == [("submitted", ""), ("cancelled", "cancelled")]
    assert cancel("a") == 0


def test_a_worker_without_the_version_leaves_the_row_for_one_that_has_it(
    pipeline, template_dir, configure, clock
):
    intent, text = order_email(), template_dir / "new_order/v1/en/email.txt"
    released = text.read_text()
    text.write_text(released + "Edited.")
    configure(TEMPLATE_DIRS=[template_dir])
    workers = pipeline("smtp")
    workers.drain()
    assert standing(intent) == ("pending", "version_unavailable")

    text.write_text(released)
    configure(TEMPLATE_DIRS=[template_dir])
    clock(seconds=2)
    workers.drain()
    assert (reloaded(intent).state, reloaded(intent).attempts) == ("submitted", 1)
