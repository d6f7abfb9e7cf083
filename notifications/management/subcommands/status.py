"""Count the intents by state, and show what is late, silent or paused."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from django.core.management.base import OutputWrapper
from django.utils import timezone

from notifications.management.arguments import add_json
from notifications.management.output import write_json
from notifications.management.regions import add_regions, ask_regions, fail_if_any
from notifications.reports.status import Status, status_of
from notifications.reports.wording import why
from notifications.states import State


def add_arguments(parser: ArgumentParser) -> None:
    add_json(parser)
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    regions, unreachable = ask_regions(options, lambda using: status_of(using, timezone.now()))
    if options.json:
        states = {state: sum(status.states[state] for status in regions.values()) for state in State}
        details = {region: asdict(status) for region, status in regions.items()}
        write_json(out, {"states": states, "regions": details, "unreachable": unreachable})
    else:
        for region, status in regions.items():
            if len(regions) + len(unreachable) > 1:
                out.write(f"Region {region}")
            out.write("\n".join(_lines(status)))
    fail_if_any(unreachable, "Its intents are not counted.")


def _lines(status: Status) -> list[str]:
    lines = [f"  {state:<12}{count:>10,}" for state, count in status.states.items() if count] or [
        "No intents yet."
    ]
    lines += [
        f"The {queue} queue is {age:,.0f} s behind." for queue, age in status.oldest_due.items() if age >= 5
    ]
    lines += [f"{provider} is out of use: {why(cause)}." for provider, cause in status.tripped.items()]
    if status.holds:
        lines.append(f"Pauses in force: {status.holds}.")
    if status.silent:
        lines.append(f"Not heard from: {', '.join(status.silent)}. Is `notifications run` running?")
    return lines
