"""Print all that is stored about one recipient, as a JSON list with one object for each region."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import OutputWrapper

from notifications.management.arguments import staff_of
from notifications.management.output import write_json
from notifications.management.people import add_person, person_of
from notifications.management.regions import ask_regions, fail_if_any
from notifications.operations.exporting import export_recipient


def add_arguments(parser: ArgumentParser) -> None:
    add_person(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    staff, person = staff_of(options), person_of(options)
    exports, unreachable = ask_regions(options, lambda using: export_recipient(using, staff, **person))
    write_json(out, list(exports.values()))
    fail_if_any(unreachable, "The export lacks what is stored there.")
