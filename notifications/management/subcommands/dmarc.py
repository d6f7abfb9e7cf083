"""Summarise a DMARC aggregate report by the source that sent the mail."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from django.core.management.base import OutputWrapper
from django.core.serializers.json import DjangoJSONEncoder

from notifications.domain.reports import Summary, summarise_reports

COUNTS = ("messages", "passed", "dkim", "spf", "quarantined", "rejected")


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    read = actions.add_parser("read", help=__doc__, description=__doc__)
    read.add_argument("file", metavar="FILE", help="XML, gzip, zip or the email that carried it; - for stdin")
    read.add_argument("--json", action="store_true", help="print one JSON object")


def handle(options: Namespace, out: OutputWrapper) -> None:
    summary = summarise_reports(options.file)
    out.write(_as_json(summary) if options.json else _as_table(summary))


def _as_json(summary: Summary) -> str:
    document = {
        "records": summary.records,
        "messages": summary.messages,
        "passed": summary.passed,
        "reports": [asdict(report) for report in summary.reports],
        "sources": [asdict(source) for source in summary.sources],
    }
    return json.dumps(document, cls=DjangoJSONEncoder, indent=2)


def _as_table(summary: Summary) -> str:
    lines = []
    for report in summary.reports:
        reporter = _printable(report.reporter) or "an unnamed reporter"
        lines.append(f"Report {_printable(report.report_id)} on {_printable(report.domain)} from {reporter}")
        if report.begin and report.end:
            lines.append(f"  {report.begin:%Y-%m-%d %H:%M} to {report.end:%Y-%m-%d %H:%M} UTC")
    lines.append(f"Records: {summary.records:,}  Messages: {summary.messages:,}  Passed: {summary.passed:,}")
    width = max([len("source"), *(len(_printable(ip)) for ip in summary.by_ip)])
    lines += ["", "source".ljust(width) + "".join(f"{name:>13}" for name in COUNTS)]
    lines += [
        _printable(source.ip).ljust(width) + "".join(f"{getattr(source, name):>13,}" for name in COUNTS)
        for source in summary.sources
    ]
    return "\n".join(lines)


def _printable(text: str) -> str:
    """Anyone can mail a report, so its control characters must not reach the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:100])
