"""Rendering an intent's message again from its frozen inputs."""

from django.urls import NoReverseMatch, reverse

from notifications.exceptions import RenderError
from notifications.ledger.snapshots import Sendable
from notifications.messages import Email, Sms
from notifications.notification_types import WRITTEN_TYPES
from notifications.rendering import Inputs, render
from notifications.rendering.written import restore
from notifications.states import Channel, Purpose


def compose(intent: Sendable, submission: int) -> Email | Sms:
    if intent.context is None:
        raise RenderError("Its content has been removed.")
    if intent.type in WRITTEN_TYPES:
        return restore(
            intent.context,
            channel=intent.channel,
            reference=intent.reference(submission),
            destination=intent.destination,
            locale=intent.locale,
            sender=intent.sender,
            created_at=intent.created_at,
        )
    return render(
        Inputs(
            type=intent.type,
            version=intent.version,
            template_hash=intent.template_hash,
            channel=intent.channel,
            locale=intent.locale,
            timezone=intent.timezone,
            context=intent.context,
            name=intent.name,
            destination=intent.destination,
            sender=intent.sender,
            site_url=intent.site_url,
            reference=intent.reference(submission),
            created_at=intent.created_at,
            unsubscribe_url=_unsubscribe_url(intent),
        )
    )


def _unsubscribe_url(intent: Sendable) -> str:
    if intent.purpose != Purpose.MARKETING or intent.channel != Channel.EMAIL:
        return ""
    try:
        return intent.site_url.rstrip("/") + reverse(
            "notifications:unsubscribe", args=[intent.region, intent.token]
        )
    except NoReverseMatch:
        raise RenderError("Marketing email needs an unsubscribe page: include notifications.urls.") from None
