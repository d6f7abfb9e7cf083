"""Putting drafts in the outbox: the one way in, for new events, resends and mail that is already written."""

from collections.abc import Sequence
from datetime import datetime
from os import urandom

from django.db import transaction

from notifications.addresses import country_of, match_key
from notifications.catalog import NotificationType, get_type
from notifications.conf import settings
from notifications.delivery.terms import needs_follow_up
from notifications.identifiers import identifier
from notifications.ledger.intake import Blueprint, Draft, insert_intents
from notifications.models import Intent
from notifications.queues import wake_relay
from notifications.rendering import template_hashes
from notifications.states import Channel, Queue, State

# Metrics tell these apart, and count every other domain together so that their number stays bounded.
LARGE_DOMAINS = frozenset({"gmail.com", "hotmail.com", "icloud.com", "outlook.com", "yahoo.com"})


def address_draft(draft: Draft, destination: str) -> None:
    """Make the draft ready to send to a normalised address."""
    draft.state, draft.queue = State.PENDING, Queue.SEND
    draft.destination, draft.match_key, draft.token = destination, match_key(destination), urandom(10).hex()
    if draft.channel == Channel.EMAIL:
        if (domain := destination.rpartition("@")[2]) in LARGE_DOMAINS:
            draft.domain = domain
    elif senders := settings().sms.senders:
        draft.sender = senders.get(country_of(destination))


def end_draft(draft: Draft, kind: NotificationType, state: State, reason: str, note: str = "") -> Draft:
    """Record the draft as one that will not be sent as it stands."""
    draft.state, draft.reason, draft.note = state, reason, note
    draft.queue = Queue.MAINTENANCE if state is not State.REVIEW and needs_follow_up(kind) else ""
    return draft


def add_to_outbox(
    using: str, drafts: Sequence[Draft], *, batch: str | None, now: datetime
) -> list[Intent | None]:
    region = settings().region_of(using)
    if not drafts:
        return []
    pairs = {(draft.type, draft.channel) for draft in drafts}
    intents = insert_intents(
        using,
        drafts,
        {(type_name, channel): _blueprint(get_type(type_name), channel) for type_name, channel in pairs},
        batch=identifier(batch, "batch") if batch else "",
        region=region,
        site_url=settings().site_url,
        now=now,
    )

    def wake() -> None:
        wake_relay(region)

    transaction.on_commit(wake, using=using, robust=True)
    return intents


def _blueprint(kind: NotificationType, channel: str) -> Blueprint:
    return Blueprint(
        version=kind.version,
        hashes={
            version: hashes[channel] for version, hashes in template_hashes(kind).items() if channel in hashes
        },
        sender=(kind.sender or settings().sender) if channel == Channel.EMAIL else "",
        purpose=kind.purpose,
        urgent=kind.urgent,
        objective=kind.objective,
        expires_after=kind.expires_after,
    )
