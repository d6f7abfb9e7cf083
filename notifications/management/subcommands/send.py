"""Send a notification for each row of a CSV or JSON Lines file. Running it again sends nothing new."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from django.core.management.base import CommandError, OutputWrapper
from django.db import Error, reset_queries

from notifications.api.rehearsing import Rehearsal
from notifications.api.submitting import Answer, Fault, Result, new_batch_id, refusal, submit
from notifications.catalog import get_type
from notifications.exceptions import UnreadableInput
from notifications.files.numbers import DECIMAL_MARKS
from notifications.files.rows import RowError
from notifications.files.submissions import SubmissionFile
from notifications.identifiers import identifier
from notifications.ledger.audit import audit
from notifications.management.arguments import add_reason, named, staff_of
from notifications.management.output import reading_progress
from notifications.management.regions import add_one_region, one_database
from notifications.submissions import Submission

ROWS_PER_COMMIT = 1000

Items = list[Submission | Answer]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="CSV or JSON Lines; - for standard input")
    parser.add_argument("--type", type=named, help="for rows that state none")
    parser.add_argument("--event", type=named, help="for rows that state none; keep it the same on a rerun")
    parser.add_argument("--batch", type=named, help="an id to follow, pause or cancel it by; by default new")
    parser.add_argument("--decimal", choices=DECIMAL_MARKS, help="the decimal mark in numbers such as 1.234")
    parser.add_argument("--dry-run", action="store_true", help="check every row, and write nothing")
    add_reason(parser, "send from a file")
    add_one_region(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    using = one_database(options)
    file = SubmissionFile(
        options.file,
        type=get_type(options.type).name if options.type else "",
        event=(options.event or "").strip(),
        decimal=options.decimal or "",
        progress=reading_progress(out),
    )
    if options.dry_run:
        with closing(Rehearsal(using)) as rehearsal:
            _run(file, rehearsal.submit, out, "Dry run: {:,} would be created")
    else:
        batch = identifier(options.batch or new_batch_id("file"), "batch")
        audit(using, staff_of(options), "send_file", batch=batch)
        out.write(f"Batch: {batch}")
        out.flush()  # whoever wants to pause it needs the id now
        _run(file, partial(submit, using, batch=batch), out, "{:,} created")


def _run(
    file: SubmissionFile, take: Callable[[Items], list[Answer]], out: OutputWrapper, created: str
) -> None:
    counts: Counter[Result] = Counter()
    try:
        for numbers, items in _groups(file):
            for number, answer in zip(numbers, take(items), strict=True):
                counts[answer.result] += 1
                if answer.detail:
                    out.write(str(RowError(number, answer.detail)))
            reset_queries()  # with DEBUG on, Django would keep every statement
    except Error as error:  # its text may quote a row
        raise CommandError(
            f"The database failed ({type(error).__name__}). Run this again to go on."
        ) from None
    finally:
        if file.unused_columns:
            out.write(f"Columns not used: {', '.join(file.unused_columns)}.")
        if counts:
            out.write(
                f"{created.format(counts[Result.CREATED])}, {counts[Result.ALREADY_THERE]:,} already there, "
                f"{counts[Result.CONFLICT]:,} in conflict, {counts[Result.REFUSED]:,} refused."
            )
    if counts[Result.REFUSED] or counts[Result.CONFLICT]:
        raise CommandError("The rows named above were left out. Mend them and run the file again.")


def _groups(file: SubmissionFile) -> Iterator[tuple[list[int], Items]]:
    numbers: list[int] = []
    items: Items = []
    try:
        for number, item in file:
            numbers.append(number)
            items.append(refusal(Fault.MALFORMED, item.why) if isinstance(item, RowError) else item)
            if len(items) == ROWS_PER_COMMIT:
                yield numbers, items
                numbers, items = [], []
    except UnreadableInput:
        yield numbers, items  # the rows before a fault of the whole file are good
        raise
    yield numbers, items
