"""Serve simulated providers on loopback, and print their settings as one line of JSON."""

from argparse import Namespace

from django.core.management.base import OutputWrapper

from notifications.simulator.cli import add_arguments, serve

__all__ = ["add_arguments", "handle"]


def handle(options: Namespace, out: OutputWrapper) -> None:
    def announce(line: str) -> None:
        out.write(line)
        out.flush()

    serve(options, announce)
