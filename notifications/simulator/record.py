"""What a simulated account decides and remembers, whichever protocol the request came by.

A server calls `Account.judge` once per submission, `Account.accept` if the answer is in `TAKEN`, waits
`Account.latency`, and then gives the answer in its own protocol's words.
"""

import random
import time
from collections import deque
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

RESERVED_DOMAIN = "simulator.example.com"


class Fate(StrEnum):
    """What happens to a message. Each has a reserved address and number; all others are delivered."""

    DELIVERED = "delivered"
    HARD_BOUNCE = "hard-bounce"  # accepted, and bounced later
    BAD_ADDRESS = "bad-address"  # refused at once
    MAILBOX_FULL = "mailbox-full"
    RATE_LIMITED_ONCE = "rate-limited-once"
    TEMPORARY_ONCE = "temporary-once"
    REPLY_LOST_ONCE = "reply-lost-once"
    HANG = "hang"
    NO_RECEIPT = "no-receipt"
    SLOW_RECEIPT = "slow-receipt"  # pending at the first lookup, delivered after it
    COMPLAINT = "complaint"
    OPTED_OUT = "opted-out"
    CONTENT_REJECTED = "content-rejected"
    ACCOUNT_REFUSED = "account-refused"

    @property
    def address(self) -> str:
        """A `+tag` may follow the local part."""
        return f"{self}@{RESERVED_DOMAIN}"

    @property
    def number(self) -> str:
        return f"+160555501{list(Fate).index(self):02}"


class Answer(StrEnum):
    """How the server treats one submission. Any of these can also be switched on as a fault."""

    ACCEPT = "accept"
    LOSE_REPLY = "lose-reply"  # take the message, then drop the connection
    HANG = "hang"  # take the message, and never reply
    RUBBISH = "rubbish"  # take the message, and reply with nonsense
    DOWN = "down"  # refuse connections
    RESET = "reset"  # drop the connection without taking the message
    SERVER_ERROR = "server-error"
    RATE_LIMIT = "rate-limit"
    TEMPORARY = "temporary"
    BAD_ADDRESS = "bad-address"
    MAILBOX_FULL = "mailbox-full"
    OPTED_OUT = "opted-out"
    CONTENT_REJECTED = "content-rejected"
    ACCOUNT_REFUSED = "account-refused"


TAKEN = frozenset({Answer.ACCEPT, Answer.LOSE_REPLY, Answer.HANG, Answer.RUBBISH})

_RESERVED = {destination: fate for fate in Fate for destination in (fate.address, fate.number)}
_ALWAYS = {
    Fate.BAD_ADDRESS: Answer.BAD_ADDRESS,
    Fate.MAILBOX_FULL: Answer.MAILBOX_FULL,
    Fate.HANG: Answer.HANG,
    Fate.OPTED_OUT: Answer.OPTED_OUT,
    Fate.CONTENT_REJECTED: Answer.CONTENT_REJECTED,
    Fate.ACCOUNT_REFUSED: Answer.ACCOUNT_REFUSED,
}
_ONCE = {
    Fate.RATE_LIMITED_ONCE: Answer.RATE_LIMIT,
    Fate.TEMPORARY_ONCE: Answer.TEMPORARY,
    Fate.REPLY_LOST_ONCE: Answer.LOSE_REPLY,
}


def fate_of(destination: str) -> Fate:
    if destination.endswith(RESERVED_DOMAIN):
        local, _, domain = destination.rpartition("@")
        destination = f"{local.partition('+')[0]}@{domain}"
    return _RESERVED.get(destination, Fate.DELIVERED)


@dataclass(slots=True)
class Received:
    """A message that the simulated provider took."""

    provider: str  # the account's name
    provider_id: str
    reference: str  # the sender's; empty if it did not travel
    destination: str
    arrived_at: float  # seconds since the epoch
    payload: bytes | None = field(repr=False)
    text: str = field(default="", repr=False)  # of an SMS
    callback_url: str = ""  # where the sender asked for this message's receipts
    lookups: int = 0


class Account:
    """One account at one simulated provider."""

    def __init__(self, name: str, *, latency: float = 0.0, keep_payloads: bool = True) -> None:
        self.name = name
        self.latency = latency  # seconds before each reply
        self.keep_payloads = keep_payloads
        self.quota: int | None = None  # submissions in any one second; more are rate limited
        self._serial = 0  # survives a reset, so that an id is never given twice
        self._id_prefix = random.randbytes(8).hex()
        self.reset()

    def reset(self) -> None:
        """Forget what was received, and end any fault."""
        self.received: list[Received] = []
        self.by_id: dict[str, Received] = {}
        self.requests = self.duplicates = self.over_quota = self.peak_per_second = self.lookups = 0
        self._identities: set[str] = set()
        self._tripped: set[tuple[str, str]] = set()
        self._last_second: deque[float] = deque()
        self.set_fault(None)

    def set_fault(self, fault: Answer | None, *, share: float = 1.0, seed: int = 0) -> None:
        """Give that answer to a share of all submissions, or with None behave again."""
        if not 0 <= share <= 1:
            raise ValueError("share must lie between 0 and 1")
        self.fault, self.share, self._dice = fault, share, random.Random(seed)

    @property
    def down(self) -> bool:
        return self.fault is Answer.DOWN and self.share == 1

    def draw_fault(self) -> Answer | None:
        return self.fault if self.fault and self._dice.random() < self.share else None

    def judge(self, destination: str, identity: str = "") -> Answer:
        """Count a submission and decide it. `identity` tells a repeat from a new message: the reference."""
        self.requests += 1
        if self._past_quota():
            self.over_quota += 1
            return Answer.RATE_LIMIT
        if fault := self.draw_fault():
            return fault
        fate = fate_of(destination)
        if fate in _ONCE and (destination, identity) not in self._tripped:
            self._tripped.add((destination, identity))
            return _ONCE[fate]
        return _ALWAYS.get(fate, Answer.ACCEPT)

    def _past_quota(self) -> bool:
        now, window = time.monotonic(), self._last_second
        window.append(now)
        while window[0] <= now - 1:
            window.popleft()
        self.peak_per_second = max(self.peak_per_second, len(window))
        return self.quota is not None and len(window) > self.quota

    def accept(
        self, reference: str, destination: str, payload: bytes, *, identity: str = "", id_format: str = "{}"
    ) -> Received:
        """Take a message. It is a duplicate if its `identity`, by default the reference, was taken before."""
        if identity := identity or reference:
            self.duplicates += identity in self._identities
            self._identities.add(identity)
        self._serial += 1
        provider_id = id_format.format(f"{self._id_prefix}{self._serial:016x}")
        kept = payload if self.keep_payloads else None
        message = Received(self.name, provider_id, reference, destination, time.time(), kept)
        self.received.append(message)
        self.by_id[provider_id] = message
        return message

    def stats(self) -> dict[str, Any]:
        return {
            "requests": self.requests,
            "accepted": len(self.received),
            "duplicates": self.duplicates,
            "lookups": self.lookups,
            "over_quota": self.over_quota,
            "peak_per_second": self.peak_per_second,
            "first_arrival": self.received[0].arrived_at if self.received else None,
            "last_arrival": self.received[-1].arrived_at if self.received else None,
        }
