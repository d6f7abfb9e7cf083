"""Asserting on what the ledger holds."""

from collections.abc import Mapping
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.models import QuerySet

from notifications.catalog import get_type
from notifications.identifiers import identifier
from notifications.models import Intent
from notifications.rendering import freeze_context
from notifications.states import Reason

MOST_LISTED = 20
_FAULTS = (Reason.BAD_DATA, Reason.RENDER_ERROR, Reason.VERSION_UNAVAILABLE)


def assert_notified(
    type: str,
    *,
    event: str | None = None,
    to: str | None = None,
    channel: str | None = None,
    state: str | None = None,
    context: Mapping[str, Any] | None = None,
    using: str = DEFAULT_DB_ALIAS,
) -> list[Intent]:
    """The matching intents, oldest first. `to` is a recipient id or an address; `context` may be a part."""
    __tracebackhide__ = True
    assert_renderable(using)
    found = _matching(using, type, event, to, channel)
    found = [intent for intent in found if state in (None, intent.state) and _holds(intent, context or {})]
    if not found:
        everything = _listing(_intents(using)) or "\n  nothing"
        raise AssertionError(f"No {type} notification matches. The ledger holds:{everything}")
    return found


def assert_not_notified(
    type: str | None = None,
    *,
    event: str | None = None,
    to: str | None = None,
    channel: str | None = None,
    using: str = DEFAULT_DB_ALIAS,
) -> None:
    __tracebackhide__ = True
    if found := _matching(using, type, event, to, channel):
        raise AssertionError(f"Expected no such notification, but the ledger holds:{_listing(found)}")


def assert_renderable(using: str) -> None:
    """In production bad data must not fail a checkout. In a test it should fail the test."""
    __tracebackhide__ = True
    if faulty := _listing(_intents(using).filter(reason__in=_FAULTS)):
        raise AssertionError(f"These notifications cannot be rendered:{faulty}")


def _intents(using: str) -> QuerySet[Intent]:
    return Intent.objects.using(using).select_related("event").order_by("pk")


def _matching(
    using: str, type: str | None, event: str | None, to: str | None, channel: str | None
) -> list[Intent]:
    if not isinstance(to, str | None):
        raise TypeError("`to` is a recipient's id or address, as text.")
    wanted = {
        "type": type and get_type(type).name,
        "event__key": event and identifier(event, "event"),
        "channel": channel,
    }
    intents = _intents(using).filter(**{name: value for name, value in wanted.items() if value is not None})
    return [intent for intent in intents if to in (None, intent.recipient_id, intent.destination)]


def _holds(intent: Intent, context: Mapping[str, Any]) -> bool:
    frozen = {**context, **freeze_context(get_type(intent.type), context, intent.locale)[0]}
    stored = intent.context or {}
    return all(name in stored and stored[name] == frozen[name] for name in context)


def _listing(intents: QuerySet[Intent] | list[Intent]) -> str:
    return "".join(
        f"\n  {intent.key} [{' '.join(filter(None, [intent.state, intent.reason]))}] {intent.note}".rstrip()
        for intent in intents[:MOST_LISTED]
    )
