"""The options that narrow a hold or a selection, and a hold in words."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any

from notifications.management.arguments import named
from notifications.models import Hold
from notifications.reports.wording import clock

_SCOPE = ("queue", "channel", "provider", "type", "version", "batch", "cohort")


def add_traits(parser: ArgumentParser) -> None:
    parser.add_argument("--channel", type=named, help="email or sms")
    parser.add_argument("--provider", type=named, help="a name in NOTIFICATIONS['PROVIDERS']")
    parser.add_argument("--type", type=named, help="a notification type")
    parser.add_argument("--version", type=int, help="a template version of that type")
    parser.add_argument("--batch", type=named, help="a batch id")


def add_scope(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--queue", type=named, help="relay, send, retry, poll or maintenance; by default send and retry"
    )
    add_traits(parser)
    parser.add_argument(
        "--cohort", type=named, nargs="+", action="extend", metavar="RECIPIENT", help="recipient ids"
    )


def given(options: Namespace, names: Iterable[str] = _SCOPE) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def describe_hold(hold: Hold) -> str:
    return f"Hold {hold.pk} on {hold}, since {clock(hold.created_at)}, by {hold.created_by}: {hold.reason}"
