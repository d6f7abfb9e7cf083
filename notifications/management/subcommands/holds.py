"""List the pauses in force."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import OutputWrapper

from notifications.ledger.holds import unreleased
from notifications.management.arguments import add_json
from notifications.management.output import write_json
from notifications.management.regions import add_regions, chosen_regions, in_each_region
from notifications.management.scopes import describe_hold


def add_arguments(parser: ArgumentParser) -> None:
    add_json(parser)
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    if options.json:
        regions = chosen_regions(options).items()
        write_json(
            out, [{"region": name, **row} for name, using in regions for row in unreleased(using).values()]
        )
    else:
        in_each_region(
            options, out, lambda using: list(map(describe_hold, unreleased(using))) or ["Nothing is paused."]
        )
