"""Which intents an action is about."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

import msgspec
from django.db.models import QuerySet

from notifications.models import Intent

_LOOKUPS = {
    "ids": "pk__in",
    "states": "state__in",
    "reason": "reason",
    "channel": "channel",
    "type": "type",
    "version": "version",
    "provider": "provider",
    "batch": "batch",
    "event": "event__key",
    "recipient": "recipient_id",
    "created_from": "created_at__gte",
    "created_until": "created_at__lt",
    "submitted_from": "submitted_at__gte",
    "submitted_until": "submitted_at__lt",
}


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Each field that is set narrows it. A window includes its start and not its end."""

    ids: tuple[int, ...] = ()
    states: tuple[str, ...] = ()
    reason: str = ""
    channel: str = ""
    type: str = ""
    version: int | None = None
    provider: str = ""  # that it last went to
    batch: str = ""
    event: str = ""
    recipient: str = ""
    created_from: datetime | None = None
    created_until: datetime | None = None
    submitted_from: datetime | None = None
    submitted_until: datetime | None = None
    everything: bool = False  # an action refuses a selection with no filter unless this says so

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return msgspec.convert(stored, cls)

    def as_json(self) -> dict[str, Any]:
        stored = {**self.filters(), "everything": True} if self.everything else self.filters()
        return dict(msgspec.json.decode(msgspec.json.encode(stored)))

    def filters(self) -> dict[str, Any]:
        """The fields that are set."""
        return {name: value for name in _LOOKUPS if (value := getattr(self, name)) or value == 0}

    def queryset(self, using: str) -> QuerySet[Intent]:
        lookups = {_LOOKUPS[name]: value for name, value in self.filters().items()}
        return Intent.objects.using(using).filter(**lookups)
