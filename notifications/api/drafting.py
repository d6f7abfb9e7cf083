"""Checking a notice in Python, so that nothing in it can make the database fail the caller's order."""

from datetime import datetime
from typing import Any

from django.utils import timezone

from notifications.addresses import MAX_INPUT, MAX_NAME, normalise
from notifications.api.notices import Notice, Recipient
from notifications.catalog import NotificationType, get_type
from notifications.conf import settings
from notifications.delivery.outbox import address_draft, end_draft
from notifications.exceptions import InvalidAddress
from notifications.identifiers import identifier
from notifications.ledger.intake import Draft
from notifications.rendering import freeze_context, normalise_locale, normalise_timezone
from notifications.states import Channel, Reason, State
from notifications.text import clean_text, one_line

LATEST_YEAR = 9000  # leaves room to add an expiry without overflowing a datetime


class Drafter:
    def __init__(self, using: str) -> None:
        self.using, self.now = using, timezone.now()
        self._region = settings().region_of(using)
        self._default_locale = settings().default_locale

    def draft(self, notice: Notice) -> list[Draft]:
        kind, to = get_type(notice.type), notice.to
        if not isinstance(to, Recipient):
            raise TypeError(f"`to` must be a Recipient, not {type(to).__name__}.")
        event, recipient_id = identifier(notice.event, "event"), identifier(to.id, "Recipient.id")
        drafts = [Draft(kind.name, event, recipient_id, channel) for channel in kind.channels]
        if to.region and to.region != self._region:
            # Nothing personal is stored, since this is the very database that must not hold it.
            theirs = one_line(str(to.region), 40)
            note = f"the recipient belongs in {theirs!r}, and the order is in {self._region!r}"
            return [end_draft(draft, kind, State.REVIEW, Reason.WRONG_REGION, note) for draft in drafts]

        locale = (to.locale and normalise_locale(to.locale)) or self._default_locale
        context, fault = freeze_context(kind, notice.context, locale)
        if notice.send_at is not None and not _is_usable_time(notice.send_at):
            fault = "send_at must be a datetime with a time zone"
        for draft in drafts:
            address = to.email if draft.channel == Channel.EMAIL else to.phone
            if not address or (isinstance(address, str) and address.isspace()):
                end_draft(draft, kind, State.SKIPPED, Reason.NO_ADDRESS)
                continue
            draft.locale, draft.context = locale, context
            draft.name = one_line(str(to.name), MAX_NAME) if to.name else ""
            draft.timezone = normalise_timezone(to.timezone) if to.timezone else ""
            if self._address(draft, kind, address):
                if fault:
                    end_draft(draft, kind, State.REVIEW, Reason.BAD_DATA, fault)
                elif notice.send_at or kind.fallback:
                    self._schedule(draft, kind, notice.send_at)
        return drafts

    def _address(self, draft: Draft, kind: NotificationType, address: Any) -> bool:
        try:
            # Not always text: a phone number field gives an object.
            address_draft(draft, normalise(draft.channel, str(address)))
        except InvalidAddress as error:
            draft.destination = clean_text(str(address)[:MAX_INPUT])  # so that support can see the typo
            end_draft(draft, kind, State.FAILED, Reason.INVALID_ADDRESS, str(error))
            return False
        return True

    def _schedule(self, draft: Draft, kind: NotificationType, send_at: datetime | None) -> None:
        if send_at and send_at > self.now:
            draft.starts_at, draft.reason = send_at.astimezone(self.now.tzinfo), Reason.SCHEDULED
        if kind.fallback and kind.fallback.channel == draft.channel:
            draft.starts_at, draft.reason = (
                (draft.starts_at or self.now) + kind.fallback.after,
                Reason.FALLBACK,
            )


def _is_usable_time(value: object) -> bool:
    return isinstance(value, datetime) and timezone.is_aware(value) and value.year < LATEST_YEAR
