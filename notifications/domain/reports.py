"""DMARC aggregate reports (RFC 7489, appendix C), summarised by the source that sent the mail."""

import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from notifications.domain.unpacking import MAX_BYTES, xml_documents
from notifications.exceptions import UnreadableInput

MAX_DEPTH = 20


@dataclass(frozen=True)
class Report:
    reporter: str
    report_id: str
    domain: str
    begin: datetime | None
    end: datetime | None


@dataclass
class SendingSource:
    """Messages from one IP address. `dkim` and `spf` count aligned passes, and `passed` either."""

    ip: str
    messages: int = 0
    passed: int = 0
    dkim: int = 0
    spf: int = 0
    quarantined: int = 0
    rejected: int = 0


@dataclass
class Summary:
    reports: list[Report] = field(default_factory=list)
    records: int = 0
    by_ip: dict[str, SendingSource] = field(default_factory=dict)

    @property
    def messages(self) -> int:
        return sum(source.messages for source in self.by_ip.values())

    @property
    def passed(self) -> int:
        return sum(source.passed for source in self.by_ip.values())

    @property
    def sources(self) -> list[SendingSource]:
        """Most failures first, then most messages."""
        return sorted(self.by_ip.values(), key=lambda s: (s.passed - s.messages, -s.messages, s.ip))


def summarise_reports(path: str | Path) -> Summary:
    """Reads XML, gzip, zip or an email that carries them; `-` is standard input."""
    try:
        with Path(path).open("rb") if path != "-" else open(sys.stdin.fileno(), "rb", closefd=False) as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UnreadableInput(f"Cannot read {str(path)!r}: {error.strerror}.") from None
    summary = Summary()
    for document in xml_documents(data):
        _add_report(summary, document)
    return summary


def _add_report(summary: Summary, document: bytes) -> None:
    header = Element("feedback")
    for section in _sections(document):
        if section.tag == "record":
            _add_record(summary, section)
        elif section.tag in ("report_metadata", "policy_published"):
            header.append(section)
    if header.find("report_metadata") is None or header.find("policy_published") is None:
        raise UnreadableInput("The report lacks <report_metadata> or <policy_published>.")
    summary.reports.append(
        Report(
            reporter=_text(header, "report_metadata/org_name"),
            report_id=_text(header, "report_metadata/report_id"),
            domain=_text(header, "policy_published/domain"),
            begin=_time(_text(header, "report_metadata/date_range/begin")),
            end=_time(_text(header, "report_metadata/date_range/end")),
        )
    )


def _sections(document: bytes) -> Iterator[Element]:
    """The children of <feedback>, one at a time and without namespaces."""
    ancestors: list[Element] = []
    try:
        for event, element in iterparse(io.BytesIO(document.lstrip()), events=("start", "end")):
            if event == "start":
                element.tag = element.tag.rpartition("}")[2]
                ancestors.append(element)
                if ancestors[0].tag != "feedback":
                    raise UnreadableInput("This is not a DMARC aggregate report: its root is not <feedback>.")
                if len(ancestors) > MAX_DEPTH:
                    raise UnreadableInput(f"The report is nested more than {MAX_DEPTH} levels deep.")
                continue
            ancestors.pop()
            if len(ancestors) == 1:
                yield element
                ancestors[0].clear()
            elif element.tag == "record":
                raise UnreadableInput("The report has a <record> that is not directly inside <feedback>.")
    except UnreadableInput:
        raise
    except DefusedXmlException:
        raise UnreadableInput("The report declares XML entities, which are not accepted.") from None
    except (ParseError, LookupError, ValueError) as error:  # the last two: an unusable encoding
        raise UnreadableInput(f"The report is not well-formed XML: {str(error)[:200]!r}.") from None


def _add_record(summary: Summary, record: Element) -> None:
    summary.records += 1
    ip, written_count = _text(record, "row/source_ip"), _text(record, "row/count")
    if not ip or not written_count.isdecimal() or len(written_count) > 15:
        raise UnreadableInput(f"Record {summary.records} needs a <source_ip> and a whole number in <count>.")
    count = int(written_count)
    dkim, spf, disposition = (
        _text(record, f"row/policy_evaluated/{name}").lower() for name in ("dkim", "spf", "disposition")
    )
    source = summary.by_ip.setdefault(ip.lower(), SendingSource(ip.lower()))
    source.messages += count
    source.passed += count * ("pass" in (dkim, spf))
    source.dkim += count * (dkim == "pass")
    source.spf += count * (spf == "pass")
    source.quarantined += count * (disposition == "quarantine")
    source.rejected += count * (disposition == "reject")


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


def _time(seconds: str) -> datetime | None:
    return datetime.fromtimestamp(int(seconds), UTC) if seconds.isdecimal() and len(seconds) <= 10 else None
