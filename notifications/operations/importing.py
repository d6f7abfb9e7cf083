"""Storing a file's rows in small committed batches, so that a second run finishes an interrupted one."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import TypeVar

from django.db import reset_queries

from notifications.exceptions import UnreadableInput
from notifications.files.rows import RowError, SkippedRow
from notifications.ledger.audit import Staff, audit
from notifications.ledger.suppressions import Stored

BATCH = 2000

_Row = TypeVar("_Row")
Remark = Callable[[RowError | SkippedRow], None]


@dataclass
class Imported:
    added: int = 0
    known: int = 0
    outdated: int = 0
    skipped: int = 0
    bad: int = 0

    def __str__(self) -> str:
        others = {
            "already there": self.known,
            "left out as expired or overtaken by a later decision": self.outdated,
            "skipped": self.skipped,
            "bad": self.bad,
        }
        counts = [f"{count:,} {what}" for what, count in others.items() if count]
        return ", ".join([f"{self.added:,} added", *counts])


def import_rows(
    using: str,
    staff: Staff,
    action: str,
    rows: Iterable[_Row | RowError | SkippedRow],
    store: Callable[[list[_Row]], Stored],
    remark: Remark,
) -> Imported:
    imported, batch = Imported(), list[_Row]()

    def flush() -> None:
        added, outdated = store(batch)
        imported.added += added
        imported.outdated += outdated
        imported.known += len(batch) - added - outdated
        batch.clear()
        reset_queries()  # under DEBUG, Django would keep every batch

    audit(using, staff, f"{action}_started")  # on record even if the process is killed
    fault = None
    try:
        for row in rows:
            if isinstance(row, RowError | SkippedRow):
                imported.bad += isinstance(row, RowError)
                imported.skipped += isinstance(row, SkippedRow)
                remark(row)
            else:
                batch.append(row)
                if len(batch) == BATCH:
                    flush()
    except UnreadableInput as error:
        fault = error
    flush()
    audit(using, staff, action, complete=not fault, **asdict(imported))
    if fault and (imported.added or imported.known or imported.outdated):
        raise UnreadableInput(
            f"{fault} The rows before that are stored: {imported}. Mend the file and import all of it again."
        )
    if fault:
        raise fault
    return imported
