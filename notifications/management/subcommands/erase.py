"""Erase one recipient: cancel what is unsent, and remove their address, name and messages for good."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from django.core.management.base import OutputWrapper

from notifications.management.arguments import add_json, staff_of
from notifications.management.output import write_json
from notifications.management.people import add_person, person_of
from notifications.management.regions import ask_regions, fail_if_any
from notifications.operations.erasure import Erasure, erase_recipient


def add_arguments(parser: ArgumentParser) -> None:
    add_person(parser)
    add_json(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    staff, person = staff_of(options), person_of(options)
    erased, unreachable = ask_regions(options, lambda using: erase_recipient(using, staff, **person))
    if options.json:
        write_json(out, {region: asdict(done) for region, done in erased.items()})
    else:
        for region, done in erased.items():
            out.write(f"{region}: {_summary(done)}")
    fail_if_any(unreachable, "The erasure is not complete there. Run this again.")


def _summary(done: Erasure) -> str:
    if done == Erasure():
        return "found no intent, consent or suppression. If you expected some, check the spelling."
    others = f" These ids have had the same address and remain: {', '.join(done.others)}."
    return (
        f"erased {done.intents:,} intents ({done.cancelled:,} cancelled) and {done.consents:,} consents; "
        f"{done.suppressions:,} suppressions lost the address.{others if done.others else ''}"
    )
