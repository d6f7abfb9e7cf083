"""Summarise a DMARC aggregate report by the source that sent the mail."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from django.core.management.base import OutputWrapper

from notifications.domain.reports import Summary, summarise_reports
from notifications.management.arguments import add_action, add_actions, add_json
from notifications.management.output import write_json

COUNTS = ("messages", "passed", "dkim", "spf", "quarantined", "rejected")


def add_arguments(parser: ArgumentParser) -> None:
    read = add_action(add_actions(parser), "read", handle)
    read.add_argument("file", metavar="FILE", help="XML, gzip, zip or the email that carried it; - for stdin")
    add_json(read)


def handle(options: Namespace, out: OutputWrapper) -> None:
    """Show how many messages from each source passed. Writes nothing."""
    summary = summarise_reports(options.file)
    if options.json:
        write_json(out, _as_json(summary))
    else:
        out.write(_as_table(summary))


def _as_json(summary: Summary) -> dict[str, object]:
    return {
        "records": summary.records,
        "messages": summary.messages,
        "passed": summary.passed,
        "reports": [asdict(report) for report in summary.reports],
        "sources": [asdict(source) for source in summary.sources],
    }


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
