"""Noticing a provider that accepts messages and confirms none."""

import logging
from datetime import datetime, timedelta

from notifications.conf import settings
from notifications.delivery.breaker import close
from notifications.ledger import health, receipts
from notifications.ledger.holds import holds_in_force
from notifications.logs import log_event
from notifications.models import ProviderHealth
from notifications.policy import breaker
from notifications.providers import build_provider
from notifications.providers.lanes import accounts_for
from notifications.states import Channel, Queue

INBOX_BEHIND_AFTER = timedelta(minutes=1)


def trip_stalled(using: str, now: datetime) -> None:
    region = settings().region_of(using)
    known, holds = health.read_health(using, settings().providers_in(region)), holds_in_force(using)
    for channel in Channel:
        accounts = [known[name] for name in accounts_for(region, channel)]
        for account in accounts:
            can_be_spared = any(
                other is not account
                and not other.tripped_at
                and not any(hold.covers_all(Queue.SEND, channel, other.name) for hold in holds)
                for other in accounts
            )
            if account.cause == breaker.STALLED and account.confirmed_through:
                close(using, account, account.confirmed_through, now)
            elif can_be_spared and not account.tripped_at:
                _watch(using, account, now)


def _watch(using: str, account: ProviderHealth, now: datetime) -> None:
    """Start the clock once enough recipients await a receipt. One for any of their messages stops it."""
    unconfirmed = health.count_awaiting(using, account.name, account.confirmed_through)
    is_awaiting, since = unconfirmed >= breaker.RECIPIENTS_TO_STALL, account.awaiting_since
    if not since or (account.confirmed_through and account.confirmed_through >= since) or not is_awaiting:
        health.set_awaiting(using, account.name, now if is_awaiting else None)
    elif _was_silent(using, account, since + breaker.STALLED_AFTER, now):
        probe_at = now + breaker.probe_interval(breaker.STALLED, timedelta(0))
        if health.trip_as_stalled(using, account.name, now=now, probe_at=probe_at):
            account.tripped_at = now
            log_event(logging.ERROR, "provider.tripped", provider=account.name, cause=breaker.STALLED)


def _was_silent(using: str, account: ProviderHealth, deadline: datetime, now: datetime) -> bool:
    """Silence counts only while we listen: paused or failing polls, or a full inbox, prove nothing."""
    if account.pending_at and account.pending_at > deadline:
        return True
    provider = build_provider(account.name)
    has_told_before = provider.webhook_url and provider.capabilities.webhooks and account.confirmed_through
    return bool(has_told_before and now > deadline and not receipts.any_due(using, now - INBOX_BEHIND_AFTER))
