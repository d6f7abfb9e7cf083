"""What an SMTP reply means. The same words mean different things at different steps."""

import re
from enum import StrEnum

from notifications.bounces.diagnosis import diagnose, status_in
from notifications.evidence import Evidence
from notifications.states import Cause, Outcome


class Step(StrEnum):
    CONNECT = "connect"  # greeting, EHLO, STARTTLS and AUTH
    MAIL = "MAIL"
    RCPT = "RCPT"
    DATA = "DATA"
    END = "end of data"


_THROTTLED = re.compile(
    r"throttl|rate.?limit|(?:sending|submission|message) (?:rate|quota|limit)|slow down|too (?:fast|quickly)"
    r"|too many (?:concurrent |simultaneous )?(?:connections|messages|e?mails|requests)",
    re.IGNORECASE,
)
# Postfix and its imitators, Exim, Amazon SES, Sendmail.
_QUEUE_ID = re.compile(
    r"(?:queued as | id=|^250 Ok (?=[\w-]{30}))([\w.-]{4,100})(?!\S)"
    r"|^250 2\.0\.0 (\w{8,40}) Message accepted",
    re.ASCII,
)


def acceptance(reply: str) -> Evidence:
    found = _QUEUE_ID.search(reply)
    queue_id = found[1] or found[2] if found else ""
    return Evidence(Outcome.ACCEPTED, status=reply[:3], detail=reply, provider_id=queue_id)


def refusal(step: Step, reply: str) -> Evidence:
    """For a reply that starts with its code, and is not the one that the step hoped for."""
    if not re.match(r"[45]\d\d(?!\d)", reply, re.ASCII):
        return silence(step, "unreadable reply", reply)
    code, status = reply[:3], status_in(reply)
    summary = f"{code} {status}".rstrip()
    return Evidence(Outcome.REFUSED, _cause(step, code, status, reply), f"{summary} at {step}", reply)


def silence(step: Step, what_happened: str, detail: str = "") -> Evidence:
    """No usable reply. Only after the final dot can the server have taken the message."""
    outcome = Outcome.UNKNOWN if step is Step.END else Outcome.REFUSED
    return Evidence(outcome, Cause.PROVIDER_DOWN, f"{what_happened} at {step}", detail)


def _cause(step: Step, code: str, status: str, reply: str) -> Cause:
    throttled = _THROTTLED.search(reply) and not status.startswith(".2.", 1)  # X.2.X is one mailbox's limit
    if code.startswith("4"):
        if throttled:
            return Cause.RATE_LIMITED
        return Cause.PROVIDER_DOWN if code == "421" or step is Step.CONNECT else Cause.TEMPORARY
    if step is Step.CONNECT or code in ("530", "534", "535", "538"):
        return Cause.ACCOUNT
    if step is Step.MAIL:
        concerns_this_message = code == "552" or status.startswith(("5.6.", "5.3.4"))
        return Cause.REJECTED if concerns_this_message else Cause.ACCOUNT
    if throttled:
        return Cause.RATE_LIMITED
    if step is Step.RCPT and "too many recipients" in reply.lower():
        return Cause.TEMPORARY  # RFC 5321 section 4.5.3.1.10
    cause = diagnose(status, reply, permanent=True)
    return cause if step is Step.RCPT or cause is Cause.ACCOUNT else Cause.REJECTED
