"""From a report in the bounce mailbox to the intent and the suppression list."""

from email import message_from_bytes
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from notifications.models import Suppression
from tests.bounces.samples import block, report
from tests.shop import heard, order_email, standing


@pytest.fixture
def ingest(tmp_path):
    def run(content, *arguments):
        (path := tmp_path / "report.eml").write_bytes(content)
        call_command("notifications", "bounces", "ingest", str(path), *arguments, stdout=(out := StringIO()))
        return out.getvalue()

    return run


@pytest.fixture
def send(pipeline, simulator):
    workers = pipeline("smtp")

    def send_order(number=1):
        """The intent, and the headers that a report would return."""
        intent = order_email(number=number)
        workers.drain()
        sent = message_from_bytes(simulator["smtp"].received[-1].payload)
        return intent, "".join(f"{name}: {value}\n" for name, value in sent.items())

    return send_order


def test_a_hard_bounce_fails_the_intent_once_and_stops_the_next(send, ingest):
    intent, headers = send()
    for _ in range(2):
        assert ingest(report(returned=headers)) == "Reports: 1. Matched to our messages: 1.\n"

    assert standing(intent) == ("failed", "bad_address")
    assert heard(intent) == [("reply", "accepted"), ("bounce", "bounced")]
    assert standing(send(2)[0]) == ("suppressed", "bounce")


def test_a_forged_reference_changes_nothing(send, ingest):
    intent, headers = send()
    forged = headers.replace(intent.token, intent.token[::-1])

    assert ingest(report(returned=forged)) == "Reports: 1. Matched to our messages: 0.\n"
    assert (standing(intent), Suppression.objects.count()) == (("submitted", ""), 0)


def test_a_report_suppresses_the_address_that_we_wrote_to_and_never_one_that_it_names(send, ingest):
    ingest(report(block(recipient="victim@example.com"), returned=send()[1]))

    assert not Suppression.objects.filter(address="victim@example.com").exists()


def test_a_policy_block_fails_the_intent_and_suppresses_nobody(send, ingest):
    intent, headers = send()
    ingest(report(block("5.7.1", "550 Blocked for poor reputation"), returned=headers))

    assert (standing(intent), Suppression.objects.count()) == (("failed", "rejected"), 0)


def test_three_full_mailboxes_in_a_row_suppress_for_a_limited_time(send, ingest):
    for number in range(3):
        assert not Suppression.objects.exists()
        ingest(report(block("5.2.2", "552 Mailbox full"), returned=send(number)[1]))

    assert Suppression.objects.get(reason="soft_bounces").expires_at


def test_a_complaint_stops_marketing_only(send, ingest):
    ingest(report("Feedback-Type: abuse\n", kind="feedback-report", returned=send()[1]))

    assert Suppression.objects.get().reason == "complaint"
    assert standing(send(2)[0]) == ("submitted", "")


@pytest.mark.django_db(databases=["default", "eu"])
def test_a_region_can_be_chosen(send, ingest, configure):
    bounce = report(returned=send()[1])
    configure(REGIONS={"us": {"DATABASE": "default"}, "eu": {"DATABASE": "eu"}}, PROVIDERS={})

    assert ingest(bounce, "--region", "eu").endswith(": 0.\n")
    assert ingest(bounce).endswith(": 1.\n")
    with pytest.raises(CommandError, match="No region is named 'mars'"):
        ingest(bounce, "--region", "mars")
