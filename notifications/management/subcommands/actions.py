"""List the latest bulk actions, or finish or stop one that is under way."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from django.core.management.base import OutputWrapper

from notifications.management.arguments import add_reason, staff_of
from notifications.management.regions import add_regions, in_each_region, one_database
from notifications.management.selecting import carry_out, describe_action
from notifications.models import BulkAction
from notifications.operations import bulk
from notifications.reports.wording import clock

LISTED = 20


def add_arguments(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--finish", type=int, metavar="ID", help="carry it out here, with or without workers")
    choice.add_argument("--stop", type=int, metavar="ID", help="end it where it is")
    add_reason(parser)
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    if options.stop is not None:
        out.write(
            "\n".join(describe_action(bulk.stop(one_database(options), staff_of(options), options.stop)))
        )
    elif options.finish is not None:
        for line in carry_out(one_database(options), options.finish):
            out.write(line)
    else:
        in_each_region(options, out, lambda using: list(_latest(using)) or ["No bulk actions yet."])


def _latest(using: str) -> Iterator[str]:
    for action in BulkAction.objects.using(using).order_by("-pk")[:LISTED]:
        yield (
            f"Bulk action {action.pk}: {action.action}, {action.total:,} selected, "
            f"at {clock(action.created_at)}, by {action.created_by}: {action.reason}"
        )
        yield from (f"  {line}" for line in describe_action(action))
