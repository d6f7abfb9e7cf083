"""Read delivery reports and complaints, or apply them to the ledger."""

import json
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
from notifications.management.arguments import add_regions, chosen_regions
from notifications.mime.headers import one_line

STDIN = "-"
_NO_REPORT = Report("", Kind.OTHER, "", diagnostic="not a standard delivery report or complaint")


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    read = actions.add_parser("read", help="Show what each file says. Writes nothing.")
    read.add_argument("files", nargs="+", metavar="FILE")
    read.add_argument("--json", action="store_true")
    ingest = actions.add_parser("ingest", help="Record the reports that concern our messages.")
    add_regions(ingest)
    source = ingest.add_mutually_exclusive_group()
    source.add_argument("file", nargs="?", metavar="FILE", help="By default, standard input.")
    source.add_argument(
        "--maildir", type=Path, metavar="DIR", help="Read new/, and move stored mail to cur/."
    )


def handle(options: Namespace, out: OutputWrapper) -> None:
    unreadable: list[str] = []
    if options.action == "read":
        _show(options.files, options.json, unreadable, out)
    else:
        databases = list(chosen_regions(options).values())
        if options.maildir:
            _ingest_maildir(options.maildir, databases, unreadable, out)
        elif (reports := _read(options.file or STDIN, unreadable)) is not None:
            out.write(f"Reports: {len(reports)}. Matched to our messages: {_store(reports, databases)}.")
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


def _show(names: list[str], as_json: bool, unreadable: list[str], out: OutputWrapper) -> None:
    rows = []
    for name in names:
        if (reports := _read(name, unreadable)) is not None:
            rows += [(name, report) for report in reports or [_NO_REPORT]]
    if as_json:
        shown = ("recipient", "kind", "action", "status", "cause", "diagnostic", "references")
        objects = [{"file": name} | {key: getattr(report, key) for key in shown} for name, report in rows]
        out.write(json.dumps(objects, indent=2))
        return
    for name, report in rows:
        words = (f"{name}:", report.kind, report.recipient, report.action, report.status, report.diagnostic)
        out.write(one_line("  ".join(filter(None, words))))  # a stranger's text must not steer the terminal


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
