"""What the subcommands that change things share: the scope of a hold, and acting region by region."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable
from typing import Any

from django.core.management.base import OutputWrapper

from notifications.exceptions import ActionRefused
from notifications.management.arguments import chosen_regions
from notifications.models import Hold
from notifications.reports.verdicts import clock

_SCOPE = ("queue", "channel", "provider", "type", "version", "batch", "cohort")


def named(text: str) -> str:
    """An unset shell variable must not widen an action to everything."""
    if not text.strip():
        raise ArgumentTypeError("must not be empty")
    return text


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


def only_database(options: Namespace) -> str:
    using, *others = chosen_regions(options).values()
    if others:
        raise ActionRefused("Each region numbers its own ids, so name one with --region.")
    return using


def in_each_region(options: Namespace, out: OutputWrapper, act: Callable[[str], Iterable[str]]) -> None:
    """Print what `act(using)` says. A provider or batch is often in one region only, so others may refuse."""
    regions, refusals = chosen_regions(options), []
    for region, using in regions.items():
        prefix = f"{region}: " if len(regions) > 1 else ""
        try:
            for line in act(using):
                out.write(prefix + line)
        except ActionRefused as refusal:
            refusals.append(f"{prefix}{refusal}")
    if len(refusals) == len(regions):
        raise ActionRefused("\n".join(refusals))
    for refused in refusals:
        out.write(f"Nothing done in {refused}")
