"""Say what happened to the notifications of an order, recipient, address, batch, key or provider id."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import OutputWrapper

from notifications.management.arguments import add_json, add_regions, chosen_regions, write_json
from notifications.reports.explanations import NOTHING_FOUND, explain
from notifications.reports.verdicts import clock
from notifications.text import one_line

LONGEST_LINE = 1000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("query")
    add_json(parser)
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    found = [
        item for using in chosen_regions(options).values() for item in explain(options.query, using=using)
    ]
    if options.json:
        write_json(out, [item.as_json() for item in found])
        return
    for item in found:
        # A provider's status is other people's text, and must not steer the terminal.
        lines = [f"{item.key} [{item.state}]", item.verdict, f"Next: {item.next_step}"]
        lines += [f"{clock(entry.at)} {entry.text}" for entry in item.timeline]
        out.write("\n  ".join(one_line(line, LONGEST_LINE) for line in lines) + "\n\n")
    if not found:
        out.write(NOTHING_FOUND)
