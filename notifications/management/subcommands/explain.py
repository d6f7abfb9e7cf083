"""Say what happened to the notifications of an order, recipient, address, batch, key or provider id."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import OutputWrapper

from notifications.management.arguments import add_json
from notifications.management.output import inert, write_json
from notifications.management.regions import add_regions, ask_regions, fail_if_any
from notifications.reports.explanations import NOTHING_FOUND, Explanation, explain
from notifications.reports.wording import clock


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("query", help="such as order:8421, seller:73 or ann@example.com")
    add_json(parser)
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    regions, unreachable = ask_regions(options, lambda using: explain(options.query, using=using))
    found = [item for items in regions.values() for item in items]
    if options.json:
        write_json(out, [item.as_json() for item in found])
    elif found:
        _write_text(found, out)
    elif not unreachable:
        out.write(NOTHING_FOUND)
    fail_if_any(unreachable, "It was not searched.")


def _write_text(found: list[Explanation], out: OutputWrapper) -> None:
    for item in found:
        lines = [f"{item.key} [{item.state}]", item.verdict, f"Next: {item.next_step}"]
        lines += [f"{clock(entry.at)} {entry.text}" for entry in item.timeline]
        out.write("\n  ".join(inert(line) for line in lines) + "\n\n")
