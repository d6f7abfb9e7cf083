"""The command line of quarantine, cancel, replay and reissue."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Mapping
from dataclasses import fields
from datetime import datetime

from django.core.management.base import CommandError, OutputWrapper

from notifications.files.times import zoned_time
from notifications.management.arguments import add_reason, named, staff_of
from notifications.management.output import ProgressTimer
from notifications.management.regions import add_regions, in_each_region, one_database
from notifications.management.scopes import add_traits, given
from notifications.models import BulkAction
from notifications.operations import bulk
from notifications.operations.bulk import Action, Selection


def _moment(text: str) -> datetime:
    if moment := zoned_time(text):
        return moment
    raise ArgumentTypeError("give a time with its zone, such as 2026-03-01T14:00Z")


def add_selection(parser: ArgumentParser) -> None:
    parser.add_argument("--id", dest="ids", type=int, nargs="+", action="extend", metavar="ID")
    parser.add_argument("--state", dest="states", type=named, nargs="+", action="extend", metavar="STATE")
    parser.add_argument("--cause", type=named, help="why it is in its state, as `review` shows it")
    add_traits(parser)
    parser.add_argument("--event", type=named, help="an event key, such as order:8421")
    parser.add_argument("--recipient", type=named, help="a recipient id, such as seller:73")
    for option in ("--created-from", "--created-until", "--submitted-from", "--submitted-until"):
        parser.add_argument(option, type=_moment, metavar="TIME")
    parser.add_argument("--all", dest="everything", action="store_true", help="needed if there is no filter")
    parser.add_argument("--dry-run", action="store_true", help="count what would change, and change nothing")
    add_reason(parser)
    add_regions(parser)


def run(action: Action, options: Namespace, out: OutputWrapper, version: int | None = None) -> None:
    filters = given(options, (field.name for field in fields(Selection)))
    filters |= {"ids": tuple(options.ids or ()), "states": tuple(options.states or ())}
    filters["reason"] = options.cause or ""  # --reason is the audit log's
    selection = Selection(**filters)
    if selection.ids:
        one_database(options)

    def rehearse(using: str) -> Iterator[str]:
        found = bulk.preview(using, action, selection, version)
        yield f"Dry run: would {action} {found.would_change:,} of {found.total:,} selected."
        yield from _left_alone(found.left_alone)

    def act(using: str) -> Iterator[str]:
        started = bulk.start(using, staff_of(options), action, selection, version)
        yield f"Bulk action {started.pk}: {action}, {started.total:,} selected."
        yield from carry_out(using, started.pk)

    in_each_region(options, out, rehearse if options.dry_run else act)


def carry_out(using: str, bulk_id: int) -> Iterator[str]:
    timer = ProgressTimer()
    try:
        while not (action := bulk.advance(using, bulk_id)).finished_at:
            if timer.is_due():
                yield f"  {action.seen:,} of {action.total:,}"
    except KeyboardInterrupt:
        raise CommandError(f"The workers will finish it, unless you run: actions --stop {bulk_id}") from None
    yield from describe_action(action)
    if action.stopped_because:
        raise CommandError(f"Bulk action {bulk_id} ended early.")


def describe_action(action: BulkAction) -> Iterator[str]:
    standing = "Done." if action.finished_at else f"At {action.seen:,} of {action.total:,}."
    yield f"Changed {action.changed:,}. {action.stopped_because or standing}"
    yield from _left_alone(action.left_alone)


def _left_alone(counts: Mapping[str, int]) -> Iterator[str]:
    for why, count in sorted(counts.items(), key=lambda item: -item[1]):
        yield f"  {count:,} left alone: {why}"
