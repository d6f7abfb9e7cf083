"""Release a hold, named by its id or by the same options that paused it."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import OutputWrapper

from notifications.ledger.holds import unreleased
from notifications.management.arguments import add_reason, staff_of
from notifications.management.regions import add_regions, chosen_regions, in_each_region, one_database
from notifications.management.scopes import add_scope, describe_hold, given
from notifications.operations.pausing import resume


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--hold", type=int, metavar="ID", help="as `holds` shows it")
    add_scope(parser)
    add_reason(parser)
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    staff = staff_of(options)
    if options.hold is not None:
        one_database(options)

    def act(using: str) -> list[str]:
        released, remaining = resume(using, staff, options.hold, **given(options))
        return [
            *(f"Resumed {hold}." for hold in released),
            *(f"Still paused: {describe_hold(hold)}" for hold in remaining),
        ]

    if any(unreleased(using).exists() for using in chosen_regions(options).values()):
        in_each_region(options, out, act)
    else:
        out.write("Nothing is paused.")
