"""What the commands that load a file into one region have in common."""

from argparse import ArgumentParser

from django.core.management.base import CommandError, OutputWrapper

from notifications.files.rows import RowError, SkippedRow
from notifications.management.arguments import add_reason
from notifications.management.regions import add_one_region
from notifications.operations.importing import Imported

SKIPS_SHOWN = 10


def add_import_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="CSV or JSON; - for standard input")
    add_reason(parser, "import from a file")
    add_one_region(parser)


class ImportReport:
    def __init__(self, out: OutputWrapper) -> None:
        self._out, self._skips = out, 0

    def remark(self, row: RowError | SkippedRow) -> None:
        self._skips += isinstance(row, SkippedRow)
        if isinstance(row, RowError) or self._skips <= SKIPS_SHOWN:
            self._out.write(str(row))

    def finish(self, imported: Imported) -> None:
        self._out.write(f"{imported}.")
        if imported.bad:
            # Or a script would go on to mail someone whose opt-out was left behind.
            raise CommandError("The bad rows were not imported. Mend them and import the file again.")
