"""Providers that keep each message in memory, and answer as a test has scripted."""

from collections import defaultdict, deque
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from notifications.addresses import match_key
from notifications.evidence import Evidence
from notifications.messages import Email, Sms
from notifications.mime import build_mime
from notifications.providers.base import Capabilities, Provider
from notifications.states import Cause, Channel, Outcome

_ACCEPTED = Evidence(Outcome.ACCEPTED, status="accepted")
_DELIVERED = Evidence(Outcome.DELIVERED, status="delivered")
# The reply to the send, and then to each poll. None blames the provider as a whole, which would open
# the circuit breaker and hold up the test's other messages.
ANSWERS: dict[str, tuple[Evidence, Evidence | None]] = {
    "deliver": (_ACCEPTED, _DELIVERED),
    "bounce": (_ACCEPTED, Evidence(Outcome.BOUNCED, Cause.BAD_ADDRESS, "bounced")),
    "no_receipt": (_ACCEPTED, _ACCEPTED),
    "refuse": (Evidence(Outcome.REFUSED, Cause.REJECTED, "refused"), None),
    "defer": (Evidence(Outcome.REFUSED, Cause.TEMPORARY, "deferred"), None),
    "timeout": (Evidence(Outcome.UNKNOWN, Cause.TEMPORARY, "timeout"), None),
}


@dataclass
class Script:
    answers: defaultdict[str, deque[str]] = field(default_factory=lambda: defaultdict(deque))  # by address
    accepted: list[Email | Sms] = field(default_factory=list)
    receipts: dict[str, Evidence] = field(default_factory=dict)  # by provider id


class _Scripted(Provider[Any]):
    capabilities = Capabilities(lookup=True)

    def __init__(self, script: Script, **common: Any) -> None:
        super().__init__(**common)
        self._script = script

    def build(self, message: Email | Sms) -> bytes:
        return build_mime(message) if isinstance(message, Email) else message.text.encode()

    async def send(self, message: Email | Sms, payload: bytes, still_ours: Callable[[], bool]) -> Evidence:
        answers = self._script.answers[match_key(message.destination)]
        scripted, receipt = ANSWERS[answers.popleft() if answers else "deliver"]
        reply = copy(scripted)
        if receipt:
            reply.provider_id = message.reference
            self._script.accepted.append(message)
            self._script.receipts[message.reference] = receipt
        return reply

    async def lookup(self, provider_id: str) -> Evidence:
        return copy(self._script.receipts.get(provider_id, _DELIVERED))


class ScriptedEmail(_Scripted):
    channel = Channel.EMAIL


class ScriptedSms(_Scripted):
    channel = Channel.SMS
