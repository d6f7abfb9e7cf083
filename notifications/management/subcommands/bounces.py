"""Read emailed bounces and complaints, or apply them to the ledger."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from django.core.management.base import CommandError, OutputWrapper
from django.db import DatabaseError, InterfaceError

from notifications.bounces.evidence import evidence_from
from notifications.bounces.reports import MAX_REPORT_BYTES, Kind, Report, read_report
from notifications.delivery import receipts
from notifications.exceptions import UnreadableInput
from notifications.management.arguments import add_action, add_actions, add_json
from notifications.management.output import inert, write_json
from notifications.management.regions import add_regions, chosen_regions

STDIN = "-"
_NO_REPORT = Report("", Kind.OTHER, "", diagnostic="not a standard delivery report or complaint")


def add_arguments(parser: ArgumentParser) -> None:
    actions = add_actions(parser)
    read = add_action(actions, "read", _show)
    read.add_argument("files", nargs="+", metavar="FILE")
    add_json(read)
    ingest = add_action(actions, "ingest", _ingest)
    add_regions(ingest)
    source = ingest.add_mutually_exclusive_group()
    source.add_argument("file", nargs="?", metavar="FILE", help="by default standard input")
    source.add_argument("--maildir", type=Path, metavar="DIR", help="read new/, and move stored mail to cur/")


def handle(options: Namespace, out: OutputWrapper) -> None:
    unreadable: list[str] = []
    options.act(options, unreadable, out)
    if unreadable:
        raise CommandError("\n".join(unreadable), returncode=os.EX_DATAERR)


def _read(name: str, unreadable: list[str]) -> list[Report] | None:
    try:
        if name == STDIN:
            return read_report(sys.stdin.buffer.read(MAX_REPORT_BYTES + 1))
        with Path(name).open("rb") as file:
            return read_report(file.read(MAX_REPORT_BYTES + 1))
    except OSError as error:
        unreadable.append(f"Cannot read {name}: {error.strerror}.")
    except UnreadableInput as error:
        unreadable.append(f"Cannot read {name}: {error}")
    return None


def _show(options: Namespace, unreadable: list[str], out: OutputWrapper) -> None:
    """Show what each file says. Writes nothing."""
    rows = []
    for name in options.files:
        if (reports := _read(name, unreadable)) is not None:
            rows += [(name, report) for report in reports or [_NO_REPORT]]
    if options.json:
        shown = ("recipient", "kind", "action", "status", "cause", "diagnostic", "references")
        objects = [{"file": name} | {key: getattr(report, key) for key in shown} for name, report in rows]
        write_json(out, objects)
        return
    for name, report in rows:
        words = (f"{name}:", report.kind, report.recipient, report.action, report.status, report.diagnostic)
        out.write("  ".join(filter(None, map(inert, words))))


def _ingest(options: Namespace, unreadable: list[str], out: OutputWrapper) -> None:
    """Record the reports that concern our messages."""
    databases = list(chosen_regions(options).values())
    if options.maildir:
        _ingest_maildir(options.maildir, databases, unreadable, out)
    elif (reports := _read(options.file or STDIN, unreadable)) is not None:
        out.write(f"Reports: {len(reports)}. Matched to our messages: {_store(reports, databases)}.")


def _ingest_maildir(maildir: Path, databases: list[str], unreadable: list[str], out: OutputWrapper) -> None:
    new, cur = maildir / "new", maildir / "cur"
    if not (new.is_dir() and cur.is_dir()):
        raise CommandError(f"{maildir} is not a maildir: it needs the folders new and cur.")
    found = matched = 0
    for path in sorted(new.glob("[!.]*")):
        if (reports := _read(str(path), unreadable)) is not None:
            found += len(reports)
            matched += _store(reports, databases)
            # Mail that is no report stays unseen, for a person to read.
            seen = cur / f"{path.name.partition(':')[0]}:2,{'S' if reports else ''}"
            try:
                path.rename(seen)
            except FileNotFoundError:
                continue  # an overlapping run has stored it too
            except OSError as error:
                raise CommandError(f"Stored {path}, but cannot move it to {cur}: {error.strerror}.") from None
    out.write(f"Reports: {found}. Matched to our messages: {matched}.")


def _store(reports: list[Report], databases: list[str]) -> int:
    evidence = [statement for report in reports for statement in evidence_from(report)]
    try:
        return receipts.apply_bounces(databases, evidence) if evidence else 0
    except (DatabaseError, InterfaceError) as error:
        # This exit status makes a mail server keep the report and deliver it again.
        reason = f"The database did not take the report ({type(error).__name__}). Try again later."
        raise CommandError(reason, returncode=os.EX_TEMPFAIL) from None
