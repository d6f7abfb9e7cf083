"""Answering for the regions that can be reached, and naming those that cannot."""

from argparse import Namespace
from collections.abc import Callable
from typing import TypeVar

from django.core.management.base import CommandError
from django.db import InterfaceError, OperationalError

from notifications.management.arguments import chosen_regions

T = TypeVar("T")


def ask_regions(options: Namespace, ask: Callable[[str], T]) -> tuple[dict[str, T], list[str]]:
    """Each chosen region's answer to `ask(using)`, and the regions whose database gave none."""
    answers, unreachable = {}, []
    for region, using in chosen_regions(options).items():
        try:
            answers[region] = ask(using)
        except (OperationalError, InterfaceError):
            unreachable.append(region)
    return answers, unreachable


def no_answer(unreachable: list[str]) -> str:
    return f"No answer from the database of the region: {', '.join(unreachable)}."


def fail_if_any(unreachable: list[str], advice: str) -> None:
    """Call it after printing, so that a script cannot take part of an answer for the whole."""
    if unreachable:
        raise CommandError(f"{no_answer(unreachable)} {advice}")
