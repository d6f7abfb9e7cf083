"""What a report is evidence of."""

import re

from notifications.bounces.reports import Kind, Report
from notifications.evidence import Evidence
from notifications.states import Cause, Outcome

_OUTCOMES = {
    "failed": Outcome.BOUNCED,
    "delivered": Outcome.DELIVERED,
    "delayed": Outcome.ACCEPTED,
    "relayed": Outcome.ACCEPTED,
    "expanded": Outcome.ACCEPTED,
}


def evidence_from(report: Report) -> list[Evidence]:
    """The same statement for each reference that may be ours. The ledger knows which one is."""
    outcome = Outcome.COMPLAINED if report.kind is Kind.COMPLAINT else _OUTCOMES.get(report.action)
    # Another server wrote the action, and a status may hold nothing private.
    action = report.action if re.fullmatch(r"[a-z-]{1,20}", report.action) else "unfamiliar"
    return [
        Evidence(
            outcome or Outcome.NO_NEWS,
            _cause(report),
            status=f"{action} {report.status}".rstrip(),
            detail=report.diagnostic,
            reference=reference,
            event_id=f"{reference}:{report.digest}",
        )
        for reference in report.references
    ]


def _cause(report: Report) -> Cause:
    if report.cause is Cause.ACCOUNT:
        return Cause.REJECTED  # one distant server's view of our sender says nothing of our account
    if report.cause is Cause.BAD_ADDRESS and report.forwarded:
        return Cause.UNREACHABLE  # the address we used exists, and may reach other people too
    return report.cause
