"""Recording notifications in the caller's transaction. Only programming errors raise."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from asgiref.sync import sync_to_async
from django.db import DEFAULT_DB_ALIAS

from notifications.api.drafting import Drafter
from notifications.api.notices import Notice, Recipient
from notifications.delivery.outbox import add_to_outbox
from notifications.models import Intent


def notify(
    type: str,
    *,
    event: str,
    to: Recipient,
    context: Mapping[str, Any] | None = None,
    send_at: datetime | None = None,
    using: str | None = None,
) -> list[Intent]:
    """One intent for each channel of the type, new or already there."""
    return notify_many([Notice(type, event=event, to=to, context=context, send_at=send_at)], using=using)


anotify = sync_to_async(notify)


def notify_many(
    notices: Iterable[Notice], *, batch: str | None = None, using: str | None = None
) -> list[Intent]:
    """The intents of all the notices, in order, less any so old that retention has removed them.

    A notice with bad data affects no other.
    """
    drafter = Drafter(using or DEFAULT_DB_ALIAS)
    drafts = [draft for notice in notices for draft in drafter.draft(notice)]
    return [intent for intent in add_to_outbox(drafter.using, drafts, batch=batch, now=drafter.now) if intent]
