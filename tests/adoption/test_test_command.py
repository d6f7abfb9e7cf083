from time import monotonic
from types import SimpleNamespace

import pytest
from django.core.management import CommandError
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from notifications.evidence import InboundText
from notifications.management.subcommands import test as subcommand
from notifications.models import AuditEntry, Consent, Intent
from notifications.operations.keywords import handle_inbound
from notifications.simulator import Fate
from tests.commands import command

pytestmark = pytest.mark.django_db
PHONE = "+14155550123"


def run(*arguments):
    return command("test", *arguments)


@pytest.fixture
def working(pipeline, monkeypatch, configure):
    """The workers take a turn whenever the command waits."""
    configure(TEMPLATE_DIRS=[], POLL_INTERVALS=[0.01])
    workers = pipeline("smtp", "twilio")
    monkeypatch.setattr(
        subcommand, "time", SimpleNamespace(monotonic=monotonic, sleep=lambda _: workers.drain())
    )
    monkeypatch.setattr("notifications.checks.declaration_problems", list)


def test_a_test_email_needs_no_templates_and_each_step_is_printed(working, simulator):
    output = run("--to", "Me <me@example.com>")

    steps = ["Recorded", "[pending]", "Attempt 1 to smtp", "Reply from smtp: accepted", "[submitted]"]
    assert sorted(steps, key=output.index) == steps
    assert [received.destination for received in simulator["smtp"].received] == ["me@example.com"]
    assert AuditEntry.objects.get().action == "send_test"


def test_a_test_sms_is_followed_to_delivery_and_leaves_no_consent(working):
    assert "[delivered]" in run("--to", PHONE)
    assert not Consent.objects.exists()


def test_a_number_that_said_stop_gets_no_test(working, simulator):
    handle_inbound("default", "twilio", InboundText(PHONE, "+15005550006", "STOP", "SM1"))
    with pytest.raises(CommandError, match="was not sent"):
        run("--to", PHONE)
    assert (Intent.objects.get().reason, simulator["twilio"].requests) == ("stop", 0)


def test_a_refusal_is_an_error(working):
    with pytest.raises(CommandError, match="failed"):
        run("--to", Fate.BAD_ADDRESS.address)


def test_with_no_worker_it_says_so_and_leaves_nothing_to_go_out_later():
    with pytest.raises(CommandError, match="Start them with `notifications run`"):
        run("--to", "me@example.com", "--timeout", "0.01")
    assert Intent.objects.get().state == "cancelled"


def test_a_mistyped_address_is_refused_before_anything_is_stored():
    with pytest.raises(CommandError, match="neither an email address"):
        run("--to", "me.example.com")
    assert not Intent.objects.exists()


def test_before_migrating_it_says_to_migrate():
    MigrationRecorder(connection).record_unapplied("notifications", "0002_triggers")
    with pytest.raises(CommandError, match="migrate"):
        run("--to", "me@example.com")
