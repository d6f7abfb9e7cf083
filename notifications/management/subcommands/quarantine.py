"""Move unsent intents to review, where they wait for a replay, reissue or cancellation."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import OutputWrapper

from notifications.management import selecting
from notifications.operations.bulk import Action


def add_arguments(parser: ArgumentParser) -> None:
    selecting.add_selection(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    selecting.run(Action.QUARANTINE, options, out)
