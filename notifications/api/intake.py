"""Recording notifications in the caller's transaction. Only programming errors raise."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice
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
    """The intents of all the notices, in order. A notice with bad data affects no other."""
    return [intent for intents in notify_each(notices, batch=batch, using=using) for intent in intents]


def notify_each(
    notices: Iterable[Notice], *, batch: str | None = None, using: str | None = None
) -> list[Sequence[Intent]]:
    """The intents of each notice. None are left of one whose event is so old that it has been pruned."""
    drafter = Drafter(using or DEFAULT_DB_ALIAS)
    drafts = [drafter.draft(notice) for notice in notices]
    flat = [draft for group in drafts for draft in group]
    intents = iter(add_to_outbox(drafter.using, flat, batch=batch, now=drafter.now))
    return [[intent for intent in islice(intents, len(group)) if intent] for group in drafts]
