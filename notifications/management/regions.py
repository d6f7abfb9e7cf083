"""The `--region` option, and working through the regions that it chooses."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from typing import TypeVar

from django.core.management.base import CommandError, OutputWrapper

from notifications.conf import settings
from notifications.exceptions import ActionRefused
from notifications.ledger.sql import DATABASE_DOWN

T = TypeVar("T")


def add_regions(parser: ArgumentParser, help: str = "only this region; by default all") -> None:
    parser.add_argument("--region", action="append", help=help)


def add_one_region(parser: ArgumentParser) -> None:
    add_regions(parser, "required when there are several")


def chosen_regions(options: Namespace) -> dict[str, str]:
    """Each chosen region with its database alias."""
    return {region: settings().database_of(region) for region in options.region or settings().regions}


def one_database(options: Namespace) -> str:
    using, *others = chosen_regions(options).values()
    if others:
        regions = ", ".join(settings().regions)
        raise CommandError(f"Give --region, one of: {regions}. Each has its own ids and addresses.")
    return using


def in_each_region(
    options: Namespace, out: OutputWrapper, act: Callable[[str], Iterable[str]], *, everywhere: bool = False
) -> None:
    """Print what `act(using)` says. One region's refusal stops no other.

    A provider or batch is often in one region only, so some may refuse, unless it must be done `everywhere`.
    """
    regions, refusals = chosen_regions(options), []
    for region, using in regions.items():
        prefix = f"{region}: " if len(regions) > 1 else ""
        try:
            for line in act(using):
                out.write(prefix + line)
        except ActionRefused as refusal:
            refusals.append(f"{prefix}{refusal}")
    if refusals and (everywhere or len(refusals) == len(regions)):
        raise ActionRefused("\n".join(refusals))
    for refused in refusals:
        out.write(f"Nothing done in {refused}")


def ask_regions(options: Namespace, ask: Callable[[str], T]) -> tuple[dict[str, T], list[str]]:
    """Each chosen region's answer to `ask(using)`, and the regions whose database gave none."""
    answers, unreachable = {}, []
    for region, using in chosen_regions(options).items():
        try:
            answers[region] = ask(using)
        except DATABASE_DOWN:
            unreachable.append(region)
    return answers, unreachable


def no_answer(unreachable: list[str]) -> str:
    return f"No answer from the database of the region: {', '.join(unreachable)}."


def fail_if_any(unreachable: list[str], advice: str) -> None:
    """Call it after printing, so that a script cannot take part of an answer for the whole."""
    if unreachable:
        raise CommandError(f"{no_answer(unreachable)} {advice}")
