"""The inbox: early, foreign and unusable receipts."""

import pytest
from django.utils import timezone

from notifications.evidence import Evidence
from notifications.ledger.receipts import store
from notifications.models import Receipt, Suppression
from notifications.simulator import Fate
from notifications.states import Cause, Outcome
from tests.shop import heard, order_email, reloaded, standing


def arrive(*evidence, provider="resend"):
    store("default", provider, evidence, timezone.now())


def test_a_receipt_with_only_the_providers_id_waits_for_as_long_as_that_id_is_awaited(
    pipeline, simulator, clock
):
    intent, workers = (
        order_email(Fate.REPLY_LOST_ONCE.address),
        pipeline("resend", WEBHOOK_URL="https://a.example"),
    )
    workers.drain()
    arrive(Evidence(Outcome.DELIVERED, provider_id=simulator["resend"].received[0].provider_id))
    clock(minutes=5)
    workers.drain()
    assert (reloaded(intent).state, Receipt.objects.count()) == ("submitted", 1)

    clock(minutes=11)
    workers.drain()
    assert (reloaded(intent).state, Receipt.objects.count()) == ("delivered", 0)


def test_receipts_for_other_systems_mail_change_nothing_and_do_not_pile_up(pipeline, clock):
    intent, workers = order_email(), pipeline("resend", WEBHOOK_URL="https://a.example")
    workers.drain()
    arrive(
        Evidence(Outcome.COMPLAINED, detail=intent.destination),
        Evidence(Outcome.FAILED, Cause.OPTED_OUT, provider_id="theirs", detail=intent.destination),
        Evidence(Outcome.BOUNCED, Cause.BAD_ADDRESS, provider_id="theirs", reference="invoice-7"),
    )
    workers.drain()
    assert Receipt.objects.count() == 1

    clock(seconds=61)
    workers.drain()
    assert (Receipt.objects.count(), Suppression.objects.count()) == (0, 0)
    assert heard(intent) == [("reply", "accepted")]


@pytest.mark.parametrize(("provider", "suffix"), [("backup", ""), ("resend", "-3")])
def test_an_account_speaks_only_for_submissions_made_through_it(pipeline, provider, suffix):
    intent, workers = order_email(), pipeline("resend", "backup")
    workers.drain()
    arrive(Evidence(Outcome.BOUNCED, Cause.BAD_ADDRESS, reference=intent.token + suffix), provider=provider)
    workers.drain()

    assert (standing(intent), Suppression.objects.count()) == (("submitted", ""), 0)


@pytest.mark.parametrize(
    "spoilt", [{"outcome": "from a newer release"}, {"occurred_at": "2026-01-01T00:00:00+23:00"}]
)
def test_one_unusable_receipt_holds_up_no_other_and_is_dropped_after_a_day(pipeline, clock, caplog, spoilt):
    intents, workers = [order_email(number=number) for number in range(5)], pipeline("resend")
    workers.drain()
    arrive(*(Evidence(Outcome.DELIVERED, reference=intent.token) for intent in intents))
    poison = Receipt.objects.order_by("pk")[2]
    Receipt.objects.filter(pk=poison.pk).update(evidence=poison.evidence | spoilt)
    workers.drain()

    assert [reloaded(intent).state for intent in intents].count("delivered") == 4
    assert (Receipt.objects.get().pk, caplog.text.count("receipt.unusable")) == (poison.pk, 1)
    clock(hours=25)
    workers.drain()
    assert not Receipt.objects.exists()
