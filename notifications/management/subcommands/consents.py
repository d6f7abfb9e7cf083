"""Load a shop's existing opt-ins."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import OutputWrapper

from notifications.files.consents import read_consents
from notifications.management.arguments import staff_of
from notifications.management.imports import ImportReport, add_import_arguments, one_database
from notifications.operations.consents import import_consents


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    add_import_arguments(actions.add_parser("import", help=__doc__, description=__doc__))


def handle(options: Namespace, out: OutputWrapper) -> None:
    report = ImportReport(out)
    rows = read_consents(options.file, progress=report.progress)
    imported = import_consents(one_database(options), staff_of(options), rows, report.remark)
    report.finish(imported, strict=options.strict)
