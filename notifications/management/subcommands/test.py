"""Send a test to a mailbox or phone of your own, through the real workers and provider, and follow it."""

import getpass
import time
from argparse import ArgumentParser, Namespace

from django.core.management.base import CommandError, OutputWrapper
from django.utils import timezone

from notifications.conf import settings
from notifications.doctor.database import check_migrations
from notifications.ledger.audit import Staff
from notifications.management.output import inert
from notifications.models import Intent
from notifications.operations.cancelling import cancel_intents
from notifications.operations.trials import send_test
from notifications.reports.status import status_of
from notifications.reports.timelines import Entry, timeline_of
from notifications.reports.verdicts import verdict_on
from notifications.reports.wording import clock
from notifications.states import State

LOOK_EVERY = 0.1


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--to", required=True, metavar="ADDRESS", help="an email address or phone number")
    parser.add_argument("--timeout", type=float, default=90, help="seconds to wait; by default 90")
    parser.add_argument("--region", help="by default the first")


def handle(options: Namespace, out: OutputWrapper) -> None:
    if not options.timeout > 0:
        raise CommandError("--timeout must be a positive number of seconds.")
    using = settings().database_of(options.region or next(iter(settings().regions)))
    if (migrations := check_migrations(using)).fix:
        raise CommandError(f"{migrations.found} {migrations.fix}")
    if silent := status_of(using, timezone.now()).silent:
        out.write(f"Not heard from lately: {', '.join(silent)}. Is `notifications run` running?")
    intent = send_test(using, Staff(getpass.getuser(), "test message"), options.to)
    intent = _follow(using, intent.pk, time.monotonic() + options.timeout, out)

    verdict = verdict_on(intent)
    summary = inert(f"{verdict.sentence} {verdict.next_step}")
    if intent.state in (State.SUBMITTED, State.DELIVERED):
        out.write(f"{summary}\nFor later news: `notifications explain {intent.event_key}`.")
    elif not _has_ended(intent) and cancel_intents(Intent.objects.using(using).filter(pk=intent.pk)):
        silent = status_of(using, timezone.now()).silent
        if silent and not intent.attempts:
            summary = f"Not heard from: {', '.join(silent)}. Start them with `notifications run`."
        raise CommandError(
            f"The test was not sent within {options.timeout:g} s, and is cancelled. {summary} "
            "`notifications doctor` says more."
        )
    else:
        raise CommandError(summary)


def _follow(using: str, intent_id: int, deadline: float, out: OutputWrapper) -> Intent:
    """The timeline is printed as well as the state, because a state can pass between two looks."""
    told: set[Entry] = set()
    state = ""
    while True:
        intent = Intent.objects.using(using).get(pk=intent_id)
        for entry in timeline_of(intent):
            if entry.kind != "next" and entry not in told:
                told.add(entry)
                out.write(f"{clock(entry.at)} {inert(entry.text)}")
        if intent.state != state:
            state = intent.state
            out.write(f"{clock(timezone.now())} [{state}]")
        out.flush()
        if _has_ended(intent) or time.monotonic() > deadline:
            return intent
        time.sleep(LOOK_EVERY)


def _has_ended(intent: Intent) -> bool:
    return bool(intent.finished_at) or intent.state == State.REVIEW
