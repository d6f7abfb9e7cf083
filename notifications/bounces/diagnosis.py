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
_CONTINUATION = re.compile(r"(?<=\s)[45]\d\d[ -]#?[45]\.\d\.\d+ ")
# Some gateways put "5.1.0 - Unknown address error" before the real reply, whatever that was.
_GATEWAY_PREFACE = re.compile(r"[45]\.\d\.\d - [A-Za-z ]+ (?=\d{3}-')")


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases))


_MAILBOX = r"(?:user|recipient|mailbox|account|address|addressee|alias|local[ -]part)"
_OUR_ACCOUNT = _any_of(
    r"\bsender(?:'s)? (?:e?-?mail )?(?:address|domain|verif|rejected|denied|refused|unknown|is|not|does)",
    r"(?:invalid|unknown|bad|unverified|unroutable|of) (?:envelope )?sender",
    r"\b(?:mail from|return[ -]path|helo|ehlo)\b.{0,30}(?:reject|invalid|not |denied)",
    r"\bfrom (?:address|domain) (?:does not|is not|is invalid)",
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
    r"too (?:large|big)|size (?:limit|exceeds)|content rejected|preferences|\bloop",
)
_BLOCKLIST_LINK = re.compile(r"https?://\S{0,200}(?:spam|dnsbl|\brbl|bl[ao]cklist)", re.IGNORECASE)
_OUT_OF_ORDER = _any_of(
    r"temporar|permission denied|command died|(?:not|n't|unable to) (?:create|open|write)"
)
_DISABLED = _any_of(r"disabled|suspended|inactive|deactivated|frozen|\blocked")
_DEAD = _any_of(
    rf"(?:unknown|invalid|illegal|bad|non-?existent|unrecogni[sz]ed|no such|not a valid) "
    rf"(?:local |virtual |destination |final delivery |e?-?mail )?(?:{_MAILBOX}|person|domain|host)",
    rf"(?:{_MAILBOX}|domain|host)(?: name|id)?:? (?:is |was )?(?:unknown|invalid|not (?:found|known|listed))",
    rf"(?:{_MAILBOX}|domain)\b.{{0,50}}(?:(?:not|n't|no longer) exist|(?:not|n't) be found|wasn't found)",
    r"no mailbox|(?:not|n't) have an? \S+ account|not our customer|user has moved",
    r"unroute?able (?:address|mail domain)|nxdomain|null mx|no mx\b",
    # How Cisco's gateways and Exchange Online answer for an address that is not in the directory.
    r"#5\.1\.0 address rejected|5\.4\.1 (?:\S+ )?recipient address rejected: access denied",
)
_DEAD_STATUSES = frozenset({"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10"})


def status_in(text: str) -> str:
    """The first RFC 3463 status code that says something, else the first, else nothing."""
    found: list[str] = _STATUS.findall(_GATEWAY_PREFACE.sub("", text[:MAX_TEXT]))
    return next((status for status in found if not status.endswith(".0.0")), found[0] if found else "")


def diagnose(status: str, text: str, *, permanent: bool) -> Cause:
    text = _BLOCKLIST_LINK.sub(" blocklist ", text[:MAX_TEXT])
    for noise in (_GATEWAY_PREFACE, _CONTINUATION, _ADDRESS_OR_LINK):
        text = noise.sub(" ", text)
    words = " ".join(text.lower().split())
    detail = status[1:]
    if detail in (".1.7", ".1.8") or _OUR_ACCOUNT.search(words):
        return Cause.ACCOUNT
    if detail == ".2.2" or _FULL.search(words):
        return Cause.UNREACHABLE
    if detail.startswith((".6.", ".7.")) or detail in (".2.3", ".3.4") or _POLICY.search(words):
        return Cause.REJECTED
    if not permanent or _OUT_OF_ORDER.search(words):
        return Cause.UNREACHABLE
    disabled = _DISABLED.search(words)
    if status in _DEAD_STATUSES or (_DEAD.search(words) and not disabled):
        return Cause.BAD_ADDRESS
    if disabled or detail in (".2.1", ".4.7"):
        return Cause.UNREACHABLE
    return Cause.UNFAMILIAR
