from datetime import timedelta
from email.utils import parseaddr

import pytest
from django.core import mail
from django.core.management import CommandError
from django.utils import timezone

from notifications.exceptions import ActionRefused
from notifications.ledger.suppressions import suppress_for_evidence
from notifications.models import AuditEntry, Suppression
from notifications.operations.suppressions import add_suppression, lift_suppression
from notifications.providers import ADAPTERS
from notifications.simulator import Fate, Simulator
from notifications.states import RECIPIENTS_CHOICE, SuppressionReason
from tests.commands import command
from tests.permission.people import ANN, PHONE, STAFF, agree_to_tips, suppressed, tips
from tests.shop import order_email, order_sms, standing

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("adapter", sorted(set(ADAPTERS) - {"django"}))
def test_a_suppression_added_after_intake_stops_the_send_on_every_adapter(adapter, pipeline, configure):
    is_sms = adapter in ("twilio", "telnyx")
    order, barred, free = (
        (order_sms, PHONE, "+14155550124") if is_sms else (order_email, ANN, "bo@example.com")
    )
    with Simulator({adapter: adapter}) as provider:
        configure(PROVIDERS=provider.providers())
        intent, _ = order(barred, 1), order(free, 2)
        add_suppression("default", STAFF, barred)
        pipeline().drain()

        assert standing(intent) == ("suppressed", "manual")
        assert [message.destination for message in provider[adapter].received] == [free]


def test_a_suppression_added_after_intake_stops_the_send_through_the_bridge(pipeline, configure):
    backend = "django.core.mail.backends.locmem.EmailBackend"
    configure(PROVIDERS={"bridge": {"ADAPTER": "django", "OPTIONS": {"backend": backend}}})
    intent, _ = order_email(ANN, 1), order_email("bo@example.com", 2)
    add_suppression("default", STAFF, ANN)
    pipeline().drain()

    assert standing(intent) == ("suppressed", "manual")
    assert [parseaddr(to)[1] for message in mail.outbox for to in message.to] == ["bo@example.com"]


def test_a_suppression_added_between_attempts_stops_the_retry(pipeline, simulator, clock):
    intent, workers = order_email(Fate.TEMPORARY_ONCE.address), pipeline("smtp")
    workers.drain()
    add_suppression("default", STAFF, Fate.TEMPORARY_ONCE.address)
    clock(minutes=5)
    workers.drain()

    assert standing(intent) == ("suppressed", "manual")
    assert simulator["smtp"].requests == 1


@pytest.mark.parametrize(
    ("typed", "sent_to"),
    [
        ("Pat@Example.COM", "pat@example.com"),
        (" Pat <pat@example.com>\u200b", "PAT@example.com"),
        ("a@straße.example.com", "a@xn--strae-oqa.example.com"),
    ],
)
def test_an_address_is_suppressed_and_lifted_however_it_is_typed(pipeline, typed, sent_to):
    workers = pipeline("smtp")
    command("suppressions", "add", typed, "--reason", "asked by phone")
    first = order_email(sent_to, 1)
    workers.drain()
    assert command("suppressions", "lift", sent_to, "--reason", "wrong person") == "Lifted 1.\n"
    second = order_email(sent_to, 2)
    workers.drain()

    assert (standing(first), standing(second)) == (("suppressed", "manual"), ("submitted", ""))
    assert Suppression.objects.get().lift_reason == "wrong person"
    entries = AuditEntry.objects.order_by("pk")
    assert [entry.action for entry in entries] == ["add_suppression", "lift_suppression"]
    assert "example.com" not in str(list(entries.values()))


@pytest.mark.parametrize("kind", sorted(RECIPIENTS_CHOICE))
def test_staff_can_lift_a_bounce_but_not_the_recipients_own_choice(kind):
    choice = add_suppression("default", STAFF, PHONE, kind=kind)
    add_suppression("default", STAFF, PHONE, kind=SuppressionReason.BOUNCE)

    assert f"only the recipient can undo it: {kind}" in command(
        "suppressions", "lift", PHONE, "--reason", "x"
    )
    for named in (PHONE, choice.pk):
        with pytest.raises(ActionRefused, match="Only the recipient"):
            lift_suppression("default", STAFF, named)
    assert suppressed() == [(PHONE, kind)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", ANN], "Give a reason"),
        (["add", "ann", "--reason", "x"], "neither an email address"),
        (["add", ANN, "--reason", "x", "--until", "2001-01-01"], "in the future"),
        (["add", ANN, "--reason", "x", "--as", "stop"], "for phone numbers"),
        (["add", ANN, "--reason", "x", "--as", "unsubscribe", "--until", "2999-01-01"], "cannot expire"),
        (["lift", ANN, "--reason", "x"], "No such suppression"),
        (["export", "no/such/folder.csv"], "Cannot write"),
    ],
)
def test_a_mistaken_command_names_its_fault(arguments, message):
    with pytest.raises(CommandError, match=message):
        command("suppressions", *arguments)
    assert not Suppression.objects.exists()


def test_a_longer_suppression_replaces_a_shorter_one_and_never_the_reverse():
    def add(days):
        return add_suppression("default", STAFF, ANN, expires_at=days and timezone.now() + timedelta(days))

    short, long, shorter, lasting = add(2), add(9), add(1), add(None)

    assert short.pk < long.pk == shorter.pk < lasting.pk
    assert [*Suppression.objects.order_by("pk").values_list("lift_reason", flat=True)] == ["extended"] * 2 + [
        ""
    ]


def test_three_soft_bounces_suppress_for_three_days(pipeline, simulator, clock):
    workers = pipeline("smtp")

    def send(number):
        intent = order_email(Fate.MAILBOX_FULL.address, number)
        workers.drain()
        return standing(intent)

    assert [send(number) for number in range(4)] == [("failed", "unreachable")] * 3 + [
        ("suppressed", "soft_bounces")
    ]
    clock(days=3, minutes=1)
    assert [send(4), send(5)] == [("failed", "unreachable"), ("suppressed", "soft_bounces")]


def test_a_refusal_of_our_content_suppresses_nobody(pipeline):
    intent = order_email(Fate.CONTENT_REJECTED.address)
    pipeline("smtp").drain()

    assert (standing(intent), suppressed()) == (("failed", "rejected"), [])


def test_a_complaint_stops_marketing_only(pipeline, clock):
    address, workers = Fate.COMPLAINT.address, pipeline("resend")
    agree_to_tips(address)
    tips(address)
    workers.drain()
    clock(minutes=3)
    workers.drain()
    marketing, alert = tips(address), order_email(address)
    workers.drain()

    assert (standing(marketing), standing(alert)) == (("suppressed", "complaint"), ("submitted", ""))


def test_more_news_of_an_old_bounce_does_not_undo_a_lift_but_a_new_bounce_does(pipeline):
    address, workers = Fate.BAD_ADDRESS.address, pipeline("smtp")
    old = order_email(address, 1)
    workers.drain()
    lift_suppression("default", STAFF, address)

    suppress_for_evidence("default", [(old.pk, SuppressionReason.BOUNCE, "late report", timezone.now())])
    assert suppressed() == []
    order_email(address, 2)
    workers.drain()
    assert suppressed() == [(address, "bounce")]
