"""List what needs a person, grouped by cause."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from django.core.management.base import OutputWrapper

from notifications.management.arguments import add_json
from notifications.management.output import write_json
from notifications.management.regions import add_regions, chosen_regions, in_each_region
from notifications.operations.reviewing import review_groups


def add_arguments(parser: ArgumentParser) -> None:
    add_json(parser)
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    if options.json:
        regions = chosen_regions(options).items()
        groups = [
            {"region": name, **group._asdict()} for name, using in regions for group in review_groups(using)
        ]
        write_json(out, groups)
    else:
        in_each_region(options, out, lambda using: list(_lines(using)) or ["Nothing needs review."])


def _lines(using: str) -> Iterator[str]:
    for group in review_groups(using):
        yield f"{group.intents:,} in review because {group.why}. {group.next_step}"
        yield (
            f"  --state review --cause {group.reason} --type {group.type} --version {group.version} "
            f"--channel {group.channel}"
        )
