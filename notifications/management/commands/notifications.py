"""`manage.py notifications ...`: each module in `subcommands` is one subcommand.

A module's docstring is its help. It defines `add_arguments(parser)` and `handle(options, out)`.
"""

import pkgutil
from argparse import Namespace
from importlib import import_module
from types import ModuleType
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from notifications.exceptions import NotificationsError
from notifications.management import subcommands


def _subcommand(name: str) -> ModuleType:
    return import_module(f"{subcommands.__name__}.{name}")


class Command(BaseCommand):
    help = "Run, inspect and operate transactional email and SMS. SUBCOMMAND --help gives its options."
    requires_system_checks = ["notifications"]
    # They still work. Listed, they would bury the subcommands.
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def add_arguments(self, parser: CommandParser) -> None:
        choices = parser.add_subparsers(
            title="subcommands", dest="subcommand", required=True, metavar="SUBCOMMAND"
        )
        for found in pkgutil.iter_modules(subcommands.__path__):
            module = _subcommand(found.name)
            module.add_arguments(
                choices.add_parser(found.name, help=module.__doc__, description=module.__doc__)
            )

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            _subcommand(options["subcommand"]).handle(Namespace(**options), self.stdout)
        except NotificationsError as error:
            raise CommandError(str(error)) from None
