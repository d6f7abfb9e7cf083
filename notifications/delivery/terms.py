"""Joining a type's declaration, the settings and a provider's capabilities into the terms for policy."""

from functools import cache
from typing import Any

from django.core.signals import setting_changed
from django.dispatch import receiver

from notifications.catalog import NotificationType, RetryPolicy, declared_types
from notifications.conf import settings
from notifications.ledger.snapshots import Snapshot
from notifications.policy.progress import Terms
from notifications.providers import build_provider
from notifications.providers.base import Capabilities
from notifications.signals import intent_finished


def terms_for(intent: Snapshot, provider: str | None = None) -> Terms:
    """The terms with that provider, or else with the one that the intent last went to."""
    kind = declared_types().get(intent.type)
    name = intent.progress.provider if provider is None else provider
    return _terms(kind, intent.channel, name, needs_follow_up(kind))


def needs_follow_up(kind: NotificationType | None) -> bool:
    return bool(intent_finished.receivers or (kind and kind.fallback))


@cache
def _terms(kind: NotificationType | None, channel: str, provider: str, follow_up: bool) -> Terms:
    """A receipt may outlive its type's declaration or its provider's account, so both are optional."""
    account = settings().providers.get(provider)
    can = build_provider(provider).capabilities if account else Capabilities()
    return Terms(
        channel=channel,
        retry=kind.retry if kind else RetryPolicy(),
        resend_unknown=bool(kind and kind.on_unknown == "resend"),
        await_receipt_for=(kind or NotificationType).await_receipt_for,
        follow_up=follow_up,
        poll_intervals=settings().poll_intervals,
        reconcile_for=settings().reconcile_for,
        key_window=can.key_window,
        lookup=can.lookup,
        search=can.search,
        webhooks=bool(account and account.webhook_url and can.webhooks),
    )


@receiver(setting_changed)
def _forget_terms(**_: Any) -> None:
    _terms.cache_clear()
