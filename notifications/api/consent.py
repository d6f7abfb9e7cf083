"""Recording what a recipient has agreed to."""

from datetime import datetime

from django.db import DEFAULT_DB_ALIAS
from django.utils import timezone

from notifications.addresses import normalise
from notifications.api.notices import Recipient
from notifications.catalog import get_type
from notifications.conf import settings
from notifications.exceptions import InvalidAddress, UnknownRegion
from notifications.identifiers import identifier
from notifications.ledger import consents
from notifications.states import Channel, Purpose
from notifications.text import one_line

LONGEST_SOURCE = 500


def record_consent(
    to: Recipient,
    channel: str = Channel.SMS,
    *,
    source: str,
    purpose: str = Purpose.TRANSACTIONAL,
    at: datetime | None = None,
    using: str | None = None,
) -> bool:
    """Record an opt-in for the recipient's address on that channel. False if there is no usable address.

    It lifts an earlier STOP or unsubscribe, so call it when the person agrees, and not on every save.
    """
    using, now = database_of(to, using), timezone.now()
    if at is not None and timezone.is_naive(at):
        raise ValueError("`at` must have a time zone.")
    address = address_of(to, Channel(channel))
    if address:
        source = one_line(source, LONGEST_SOURCE)
        consent = consents.NewConsent(
            identifier(to.id, "Recipient.id"), channel, address, Purpose(purpose), source, at or now
        )
        consents.record(using, [consent], now)
    return bool(address)


def withdraw_consent(
    to: Recipient,
    channel: str = Channel.SMS,
    *,
    source: str = "",
    purpose: str | None = None,
    using: str | None = None,
) -> int:
    """Withdraw consent for one purpose, or by default for all. Returns how many records that ended."""
    return consents.withdraw(
        database_of(to, using),
        identifier(to.id, "Recipient.id"),
        address_of(to, Channel(channel)),
        channel,
        Purpose(purpose) if purpose else None,
        one_line(source, LONGEST_SOURCE),
        timezone.now(),
    )


def set_preference(to: Recipient, type: str, channel: str, *, wanted: bool, using: str | None = None) -> None:
    """Switch one type off or on for this recipient and channel."""
    recipient_id = identifier(to.id, "Recipient.id")
    consents.set_preference(
        database_of(to, using), recipient_id, get_type(type).name, Channel(channel), wanted, timezone.now()
    )


def database_of(to: Recipient, using: str | None) -> str:
    using = using or (settings().database_of(to.region) if to.region else DEFAULT_DB_ALIAS)
    if (region := settings().region_of(using)) != (to.region or region):
        raise UnknownRegion(
            f"The recipient belongs in {to.region!r}, and the database {using!r} is in {region!r}."
        )
    return using


def address_of(to: Recipient, channel: Channel) -> str | None:
    try:
        return normalise(channel, str((to.email if channel is Channel.EMAIL else to.phone) or ""))
    except InvalidAddress:
        return None
