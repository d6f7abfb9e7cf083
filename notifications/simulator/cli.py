"""The simulator as a process of its own."""

import json
import signal
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from time import sleep

from notifications.simulator.server import Simulator
from notifications.simulator.site import KINDS

WEBHOOK_INTERVAL = 0.5


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "accounts",
        nargs="*",
        type=_account,
        metavar="[NAME=]KIND[:PORT]",
        help=f"accounts to serve (default: one of each of {', '.join(KINDS)})",
    )
    parser.add_argument("--latency", type=float, default=0, metavar="SECONDS", help="wait before each reply")
    parser.add_argument("--control-port", type=int, default=0, metavar="PORT")
    parser.add_argument("--keep-payloads", action="store_true", help="remember each message's bytes")
    parser.add_argument(
        "--webhook", action="append", default=[], metavar="NAME=URL", help="post that account's receipts"
    )


def _account(text: str) -> tuple[str, str, int]:
    name, _, rest = text.rpartition("=")
    kind, _, port = rest.partition(":")
    if kind not in KINDS:
        raise ArgumentTypeError(f"{kind!r} is not one of {', '.join(KINDS)}")
    return name or kind, kind, int(port or 0)


def serve(options: Namespace, announce: Callable[[str], None]) -> None:
    """Announce the ports as one line of JSON, then serve until SIGTERM or Ctrl-C."""
    simulator = Simulator(
        {name: kind for name, kind, _ in options.accounts},
        ports={name: port for name, _, port in options.accounts},
        latency=options.latency,
        keep_payloads=options.keep_payloads,
        control_port=options.control_port,
    )
    targets = {name: url for name, _, url in (target.partition("=") for target in options.webhook)}
    if unknown := targets.keys() - simulator.ports.keys():
        raise SystemExit(f"--webhook names no account of this simulator: {', '.join(sorted(unknown))}")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), simulator:
            where = {"control": simulator.control_url, "ports": simulator.ports}
            announce(json.dumps(where | {"providers": simulator.providers()}))
            while True:
                for name, url in targets.items():
                    simulator.post_receipts(name, url)
                sleep(WEBHOOK_INTERVAL)
    except (OSError, OverflowError, ValueError) as error:
        raise SystemExit(f"The simulator cannot run: {error}") from None
