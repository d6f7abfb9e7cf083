"""Exit with an error unless beat and each queue's workers have been heard from lately."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import CommandError, OutputWrapper
from django.utils import timezone

from notifications.management.arguments import add_regions, chosen_regions
from notifications.reports.status import status_of
from notifications.states import ROLES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--queue", choices=ROLES, help="only this queue, or beat")
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    silent = [
        f"{name} in {region}"
        for region, using in chosen_regions(options).items()
        for name in status_of(using, timezone.now()).silent
        if options.queue in (None, name)
    ]
    if silent:
        raise CommandError(f"Not heard from: {', '.join(silent)}.")
    out.write("Healthy.")
