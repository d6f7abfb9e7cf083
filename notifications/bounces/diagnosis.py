"""Whose fault a mail server's refusal was, whether it came as an SMTP reply or in a bounce.

Status codes alone mislead: many servers say 5.0.0 for everything, and some say 5.1.1 for a full mailbox.
So the words are read too, and every other explanation is tried before "the address is dead".
"""

import re

from notifications.states import Cause

MAX_TEXT = 2000

_STATUS = re.compile(r"(?<![\w.])[245]\.[0-7]\.\d{1,3}(?!\.?\d)")
# An address or link may contain any of the words below.
_ADDRESS_OR_LINK = re.compile(r"(?<!\S)(?:\S*@\S+|\S*https?://\S+)")
_CONTINUATION = re.compile(r"\b[45]\d\d[ -]#?[45]\.\d\.\d+ ")


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases))


_MAILBOX = r"(?:user|recipient|mailbox|account|address|addressee|alias|local[ -]part)"
_OUR_ACCOUNT = _any_of(
    r"\bsender(?:'s)? (?:e?-?mail )?(?:address|domain|verif|rejected|denied|refused|unknown|is|not|does)",
    r"(?:invalid|unknown|bad|unverified|unroutable|of) (?:envelope )?sender",
    r"\b(?:mail from|from address|return[ -]path|helo|ehlo)\b.{0,30}(?:reject|invalid|not |denied)",
    r"relay(?:ing)? (?:access )?(?:is )?(?:denied|not (?:permitted|allowed)|prohibited)",
    r"(?:unable|not permitted|not allowed) to relay|(?:not|n't) relay",
    r"authentication (?:is )?required|not authenticated|must (?:authenticate|issue a starttls)",
    r"is not verified|sending (?:is )?(?:paused|suspended)",
)
_FULL = _any_of(
    r"(?:mail ?box|inbox|folder|disk|storage|account) (?:is |was )?full",
    r"quota|out of storage|(?:insufficient|not enough) (?:disk |storage )?(?:space|storage)",
    r"exceed\w* (?:\w+ ){0,2}storage|mailbox (?:size|exceeded)",
)
_POLICY = _any_of(
    r"\bspam|\bjunk|\bu[bc]e\b|unsolicited|virus|malware|phish|reputation",
    r"(?:black|block|deny) ?list|\bblocked|\bbanned|\b(?:dnsbl|rbl)\b|\bpolic(?:y|ies)\b",
    r"\b(?:spf|dkim|dmarc|ptr)\b|reverse (?:dns|lookup)|client host|your ip",
    r"too (?:large|big)|size (?:limit|exceeds)|content rejected|\bloop",
)
_DISABLED = _any_of(r"disabled|suspended|inactive|deactivated|frozen|\blocked|temporar")
_DEAD = _any_of(
    rf"(?:unknown|invalid|illegal|bad|non-?existent|unrecogni[sz]ed|no such|not a valid) "
    rf"(?:local |virtual |destination |final delivery |e?-?mail )?(?:{_MAILBOX}|person|domain|host)",
    rf"(?:{_MAILBOX}|domain|host)(?: name|id)?:? (?:is |was )?(?:unknown|invalid|not (?:found|known|listed))",
    rf"(?:{_MAILBOX}|domain)\b.{{0,50}}(?:(?:not|n't|no longer) exist|(?:not|n't) be found|wasn't found)",
    r"no mailbox|(?:not|n't) have an? \S+ account|not our customer|user has moved",
    r"unroute?able (?:address|mail domain)|nxdomain|null mx|(?:not|n't) accept (?:any )?e?-?mail(?! from)",
)
_DEAD_STATUSES = frozenset({"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10"})


def status_in(text: str) -> str:
    """The first RFC 3463 status code that says something, else the first, else nothing."""
    found: list[str] = _STATUS.findall(text[:MAX_TEXT])
    return next((status for status in found if not status.endswith(".0.0")), found[0] if found else "")


def diagnose(status: str, text: str, *, permanent: bool) -> Cause:
    words = " ".join(_ADDRESS_OR_LINK.sub(" ", _CONTINUATION.sub("", text[:MAX_TEXT])).lower().split())
    detail = status[1:]
    if detail in (".1.7", ".1.8") or _OUR_ACCOUNT.search(words):
        return Cause.ACCOUNT
    if detail == ".2.2" or _FULL.search(words):
        return Cause.UNREACHABLE
    if detail.startswith((".6.", ".7.")) or detail in (".2.3", ".3.4") or _POLICY.search(words):
        return Cause.REJECTED
    if not permanent or _DISABLED.search(words):
        return Cause.UNREACHABLE
    if status in _DEAD_STATUSES or _DEAD.search(words):
        return Cause.BAD_ADDRESS
    if detail in (".2.1", ".4.7"):
        return Cause.UNREACHABLE
    return Cause.UNFAMILIAR
