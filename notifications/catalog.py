"""The notification types that the host project declares."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta
from difflib import get_close_matches
from typing import Any, Literal

from notifications.exceptions import UnknownType
from notifications.states import Channel, Purpose

_declared: dict[str, "NotificationType"] = {}


@dataclass(frozen=True, kw_only=True)
class RetryPolicy:
    attempts: int = 8
    retry_for: timedelta = timedelta(hours=24)
    first_delay: timedelta = timedelta(seconds=5)
    max_delay: timedelta = timedelta(hours=4)

    def __post_init__(self) -> None:
        if self.attempts < 1 or not timedelta(0) < self.first_delay <= self.max_delay:
            raise ValueError("A RetryPolicy needs attempts >= 1 and 0 < first_delay <= max_delay.")


@dataclass(frozen=True)
class Fallback:
    """Send on `channel` only if the type's other channel fails, or is not delivered in time."""

    channel: str
    after: timedelta = timedelta(minutes=15)


@dataclass(frozen=True, eq=False)
class NotificationType:
    """One kind of message. Creating it declares it."""

    name: str
    _: KW_ONLY
    channels: Sequence[str] = (Channel.EMAIL,)
    variables: Mapping[str, Any] = field(default_factory=dict)  # name: type
    version: int = 1  # what new intents use, unless a rollout says otherwise
    purpose: str = Purpose.TRANSACTIONAL
    lawful_basis: str = ""
    urgent: bool = False
    sender: str = ""  # instead of NOTIFICATIONS["SENDER"]
    objective: timedelta = timedelta(seconds=60)
    retry: RetryPolicy = field(default_factory=RetryPolicy)
    await_receipt_for: timedelta = timedelta(hours=72)
    expires_after: timedelta | None = None
    on_unknown: Literal["resend", "review"] = "resend"
    fallback: Fallback | None = None
    sms_segments: int = 3
    sms_shorten: str = ""  # the variable to cut when the SMS would need more segments
    samples: Sequence[Mapping[str, Any]] = ()  # contexts for `templates check` and previews

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise ValueError(f"NotificationType {self.name!r}: {problem}.")
        if not self.lawful_basis:
            basis = "consent" if self.purpose == Purpose.MARKETING else "contract"
            object.__setattr__(self, "lawful_basis", basis)
        _declared[self.name] = self

    def _problem(self) -> str | None:
        channels = set(self.channels)
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", self.name):
            return "a name is up to 60 lower-case letters, digits and underscores"
        if self.name in _declared:
            return "a type of that name is already declared"
        if not channels or not channels <= set(Channel) or len(channels) != len(self.channels):
            return "channels is a list of 'email', 'sms' or both"
        if self.purpose not in set(Purpose):
            return "purpose is 'transactional' or 'marketing'"
        if self.on_unknown not in ("resend", "review"):
            return "on_unknown is 'resend' or 'review'"
        if self.version < 1 or self.sms_segments < 1:
            return "version and sms_segments start at 1"
        if self.fallback and (self.fallback.channel not in channels or len(channels) < 2):
            return "a fallback needs two channels, and names one of them"
        if self.sms_shorten and self.sms_shorten not in self.variables:
            return f"sms_shorten names {self.sms_shorten!r}, which is not a variable"
        return None


def declared_types() -> Mapping[str, NotificationType]:
    return _declared


def get_type(name: str) -> NotificationType:
    if name not in _declared:
        likely = get_close_matches(str(name), _declared, n=1)
        hint = f"Did you mean {likely[0]!r}?" if likely else "Declare it in an app's notification_types.py."
        raise UnknownType(f"No notification type is named {name!r}. {hint}")
    return _declared[name]
