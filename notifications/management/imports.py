"""What the commands that load a file into one region have in common."""

import time
from argparse import ArgumentParser, Namespace

from django.core.management.base import CommandError, OutputWrapper

from notifications.conf import settings
from notifications.files.rows import RowError, SkippedRow
from notifications.management.arguments import add_reason
from notifications.operations.importing import Imported

PROGRESS_EVERY = 2.0  # seconds
SKIPS_SHOWN = 10


def add_one_region(parser: ArgumentParser) -> None:
    parser.add_argument("--region", help="required when there are several")


def one_database(options: Namespace) -> str:
    """Addresses belong to one region, so there is no "all"."""
    regions = settings().regions
    if not options.region and len(regions) > 1:
        raise CommandError(f"Give --region, one of: {', '.join(regions)}.")
    return settings().database_of(options.region or next(iter(regions)))


def add_import_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="CSV or JSON; - for standard input")
    parser.add_argument("--strict", action="store_true", help="exit with 1 if any row was bad")
    add_reason(parser)
    parser.set_defaults(reason="import from a file")
    add_one_region(parser)


class ImportReport:
    def __init__(self, out: OutputWrapper) -> None:
        self._out, self._skips = out, 0
        self._shown_at = time.monotonic()

    def progress(self, done: int, total: int | None) -> None:
        if time.monotonic() - self._shown_at >= PROGRESS_EVERY:
            self._shown_at = time.monotonic()
            self._out.write(f"Read {done / 1e6:,.1f} MB" + (f" ({done / total:.0%})" if total else ""))
            self._out.flush()

    def remark(self, row: RowError | SkippedRow) -> None:
        self._skips += isinstance(row, SkippedRow)
        if isinstance(row, RowError) or self._skips <= SKIPS_SHOWN:
            self._out.write(str(row))

    def finish(self, imported: Imported, *, strict: bool) -> None:
        self._out.write(f"{imported}.")
        if imported.bad:
            advice = "The bad rows were not imported. Mend them and import the file again."
            if strict:
                raise CommandError(advice)
            self._out.write(advice)
