"""How a repeat differs from the intent that already has its key."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from notifications.addresses import match_key
from notifications.catalog import get_type
from notifications.ledger.intake import Draft
from notifications.models import Intent
from notifications.rendering.scalars import Unfit
from notifications.rendering.variables import Variable, thaw_fields, variables_of
from notifications.states import Channel, Reason

_ADDRESS_FIELD: dict[str, str] = {Channel.EMAIL: "email", Channel.SMS: "phone"}


def differences(draft: Draft, send_at: datetime | None, intent: Intent) -> Iterator[str]:
    """The names of the fields. Content that retention or erasure has removed differs from nothing."""
    if intent.context is None and intent.reason not in (Reason.NO_ADDRESS, Reason.WRONG_REGION):
        return
    if match_key(draft.destination) != match_key(intent.destination):
        yield _ADDRESS_FIELD[draft.channel]
    if draft.context is None or intent.context is None:
        return
    yield from (
        name for name in ("name", "locale", "timezone") if getattr(draft, name) != getattr(intent, name)
    )
    if draft.context != intent.context:
        for name, variable in variables_of(get_type(draft.type)).items():
            if not _same(variable, draft.context.get(name), intent.context.get(name)):
                yield f"context.{name}"
    asked = max(send_at or intent.created_at, intent.created_at)
    if draft.reason != Reason.FALLBACK and asked != intent.starts_at:
        yield "send_at"


def _same(variable: Variable, given: Any, stored: Any) -> bool:
    """By value, since a spreadsheet saves 49.00 as 49."""
    if given is None or stored is None:
        return given is stored
    try:
        return thaw_fields({"": variable}, {"": given}) == thaw_fields({"": variable}, {"": stored})
    except Unfit:
        return False
