"""Load a shop's existing opt-ins."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import OutputWrapper

from notifications.files.consents import read_consents
from notifications.management.arguments import add_action, add_actions, staff_of
from notifications.management.imports import ImportReport, add_import_arguments
from notifications.management.output import reading_progress
from notifications.management.regions import one_database
from notifications.operations.consents import import_consents


def add_arguments(parser: ArgumentParser) -> None:
    add_import_arguments(add_action(add_actions(parser), "import", handle))


def handle(options: Namespace, out: OutputWrapper) -> None:
    """Load opt-ins from a file. It is safe to run again."""
    report = ImportReport(out)
    rows = read_consents(options.file, progress=reading_progress(out))
    imported = import_consents(one_database(options), staff_of(options), rows, report.remark)
    report.finish(imported)
