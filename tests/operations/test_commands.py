import json

import pytest
from django.core.management import CommandError, call_command

from notifications.api import notify_many
from notifications.models import BulkAction, Hold, Intent
from notifications.operations import bulk
from tests.operations.desk import DB, STAFF, command
from tests.shop import count, order_email, welcome_notice


def test_pausing_listing_and_resuming(db):
    assert "Retries and replays go on" in command("pause --queue notifications.send --reason outage --by kim")
    command("pause --type new_order --version 1 --reason typo")
    assert "by kim: outage" in command("holds")
    assert [hold["version"] for hold in json.loads(command("holds --json"))] == [None, 1]

    resumed, remaining = command("resume --queue send --reason over").splitlines()
    assert resumed == "Resumed the send queue."
    assert remaining.startswith("Still paused: Hold")
    with pytest.raises(CommandError, match="No hold is in force on exactly this"):
        command("resume --queue send --reason over")
    command(f"resume --hold {Hold.objects.get(released_at=None).pk} --reason fixed")
    assert command("resume --queue send --reason again") == command("holds") == "Nothing is paused.\n"


def test_a_bad_version_is_quarantined_reviewed_and_reissued_with_no_workers(db, version_two):
    order_email()
    assert command("quarantine --type new_order --dry-run").splitlines() == [
        "Dry run: would quarantine 1 of 2 selected.",
        "  1 left alone: it has already ended unsent",
    ]
    assert not BulkAction.objects.exists()
    assert "Changed 1. Done." in command("quarantine --all --created-from 2020-01-01T00:00Z --reason typo")

    headline, filters = command("review").splitlines()
    assert headline == "1 in review because staff quarantined it. Replay, reissue or cancel it."
    assert json.loads(command("review --json"))[0]["intents"] == 1
    assert "Changed 1. Done." in command(f"reissue {filters} --to-version 2 --reason fixed")
    assert count(state="pending", version=2) == 1
    assert command("review") == "Nothing needs review.\n"


def test_an_action_that_was_left_open_is_listed_and_can_be_finished_or_stopped(db):
    notify_many([welcome_notice(1)])
    first, second = (bulk.start(DB, STAFF, "cancel", bulk.Selection(everything=True)) for _ in range(2))
    assert command("actions").count("At 0 of 1.") == 2
    assert "Stopped by kim: mistake" in command(f"actions --stop {first.pk} --reason mistake --by kim")
    assert command(f"actions --finish {second.pk}") == "Changed 1. Done.\n"


def test_a_second_copy_has_to_be_asked_for(pipeline):
    first = order_email()
    pipeline("smtp").drain()
    with pytest.raises(CommandError, match="may have arrived"):
        command(f"resend {first.pk} --reason asked")
    assert command(f"resend {first.pk} --reason asked --anyway").startswith("Resending as intent")
    assert command(f"resend {first.pk} --reason asked --anyway").startswith("Nothing more was sent")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["pause"], "Give a reason"),
        (["cancel", "--all"], "Give a reason"),
        (["cancel", "--reason", "x"], "--all"),
        (["cancel", "--state", "pending", "--batch", "", "--reason", "x"], "must not be empty"),
        (["cancel", "--created-from", "yesterday", "--reason", "x"], "with its zone"),
        (["pause", "--region", "mars", "--reason", "x"], "No region is named"),
    ],
)
def test_a_slip_on_the_command_line_changes_nothing(db, arguments, complaint):
    order_email()
    with pytest.raises(CommandError, match=complaint):
        call_command("notifications", *arguments)
    assert (count(state="pending"), Hold.objects.count()) == (1, 0)


@pytest.mark.django_db(databases=["default", "eu"])
def test_commands_reach_every_region_unless_one_is_named(configure):
    configure(REGIONS={"us": {"DATABASE": "default"}, "eu": {"DATABASE": "eu"}}, PROVIDERS={})
    notify_many([welcome_notice(1)], batch="import", using="eu")
    command("pause --queue send --reason outage")
    command("resume --queue send --region us --reason over")
    assert [hold["region"] for hold in json.loads(command("holds --json"))] == ["eu"]

    assert "Nothing done in us: No intent is in a batch" in command("cancel --batch import --reason typo")
    assert Intent.objects.using("eu").get().state == "cancelled"
    with pytest.raises(CommandError, match="--region"):
        command("cancel --id 1 --reason typo")
