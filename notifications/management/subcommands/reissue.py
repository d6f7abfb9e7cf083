"""Replace unsent intents with new ones on another template version."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import OutputWrapper

from notifications.management import selecting
from notifications.operations.bulk import Action


def add_arguments(parser: ArgumentParser) -> None:
    selecting.add_selection(parser)
    parser.add_argument(
        "--to-version", type=int, required=True, metavar="VERSION", help="for the new intents"
    )


def handle(options: Namespace, out: OutputWrapper) -> None:
    selecting.run(Action.REISSUE, options, out, options.to_version)
