"""Options that several subcommands share."""

import getpass
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _SubParsersAction
from collections.abc import Callable
from typing import TypeAlias

from notifications.ledger.audit import Staff

Actions: TypeAlias = "_SubParsersAction[ArgumentParser]"


def named(text: str) -> str:
    """An unset shell variable must not widen an action to everything."""
    if not text.strip():
        raise ArgumentTypeError("must not be empty")
    return text


def add_actions(parser: ArgumentParser) -> Actions:
    return parser.add_subparsers(title="actions", dest="action", required=True, metavar="ACTION")


def add_action(actions: Actions, name: str, act: Callable[..., object]) -> ArgumentParser:
    """The function becomes `options.act`, and its docstring the action's help."""
    parser = actions.add_parser(name, help=act.__doc__, description=act.__doc__)
    parser.set_defaults(act=act)
    return parser


def add_reason(parser: ArgumentParser, default: str = "") -> None:
    need = "optional" if default else "required for any change"
    parser.add_argument("--reason", default=default, help=f"why, for the audit log; {need}")
    parser.add_argument("--by", help="who, for the audit log; by default the system user")


def staff_of(options: Namespace) -> Staff:
    return Staff(options.by or getpass.getuser(), options.reason)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
