"""Exit with an error unless beat and each queue's workers have been heard from lately."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import CommandError, OutputWrapper
from django.utils import timezone

from notifications.management.regions import add_regions, ask_regions, no_answer
from notifications.reports.status import status_of
from notifications.states import ROLES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--queue", choices=ROLES, help="only this queue, or beat")
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    def silent_in(using: str) -> list[str]:
        return [name for name in status_of(using, timezone.now()).silent if options.queue in (None, name)]

    regions, unreachable = ask_regions(options, silent_in)
    problems = [no_answer(unreachable)] if unreachable else []
    if silent := [f"{name} in {region}" for region, names in regions.items() for name in names]:
        problems.append(f"Not heard from: {', '.join(silent)}.")
    if not problems:
        out.write("Healthy.")
        return
    if healthy := [region for region, names in regions.items() if not names]:
        out.write(f"Healthy in: {', '.join(healthy)}.")
    raise CommandError(" ".join(problems))
