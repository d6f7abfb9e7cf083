"""The one decision on who may be contacted, taken just before each attempt."""

from datetime import datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

from notifications.addresses import country_of, match_key, normalise_email, normalise_phone
from notifications.conf import Settings
from notifications.exceptions import InvalidAddress
from notifications.notification_types import OPERATOR_TEST
from notifications.states import MARKETING_ONLY, Channel, Purpose, Reason, State, SuppressionReason


class Facts(Protocol):
    type: str
    channel: str
    purpose: str
    urgent: bool
    destination: str
    timezone: str
    suppressions: list[SuppressionReason]
    consented: bool
    declined: bool


class Decision(NamedTuple):
    rule: str
    refuse_as: State | None = None
    not_before: datetime | None = None


TRANSACTIONAL_EMAIL = Decision("transactional_email")
RECORDED_CONSENT = Decision("recorded_consent")


def permit(facts: Facts, settings: Settings, now: datetime) -> Decision:
    is_marketing, is_sms = facts.purpose == Purpose.MARKETING, facts.channel == Channel.SMS
    for reason in facts.suppressions:
        if is_marketing or reason not in MARKETING_ONLY:
            return Decision(reason, State.SUPPRESSED)
    if settings.allow_list is not None and not _allow_listed(
        facts.destination, settings.allow_list, settings.sms.default_country
    ):
        return Decision(Reason.NOT_ALLOW_LISTED, State.SKIPPED)
    if facts.declined:
        return Decision(Reason.PREFERENCE, State.SKIPPED)
    if not is_marketing and not is_sms:
        return TRANSACTIONAL_EMAIL
    if not facts.consented and facts.type != OPERATOR_TEST.name:
        return Decision(Reason.NO_CONSENT, State.SKIPPED)
    if is_sms:
        countries = settings.sms.allowed_countries
        if countries is not None and country_of(facts.destination) not in countries:
            return Decision(Reason.COUNTRY_NOT_ALLOWED, State.SKIPPED)
        if not facts.urgent and (
            morning := _end_of_quiet_hours(facts.timezone, settings.sms.quiet_hours, now)
        ):
            return Decision(Reason.QUIET_HOURS, not_before=morning)
    return RECORDED_CONSENT if facts.consented else Decision(OPERATOR_TEST.name)


def _allow_listed(destination: str, allow_list: tuple[str, ...], country: str | None) -> bool:
    address, entries = match_key(destination), _read_allow_list(allow_list, country)
    return address in entries or "@" + address.rpartition("@")[2] in entries


@lru_cache(maxsize=8)
def _read_allow_list(allow_list: tuple[str, ...], country: str | None) -> frozenset[str]:
    return frozenset(filter(None, (read_allow_list_entry(entry, country) for entry in allow_list)))


def read_allow_list_entry(entry: str, country: str | None) -> str | None:
    """An address, or `@domain` for all of one domain. Anything else allows nobody."""
    local, at, domain = entry.strip().partition("@")
    try:
        if not at:
            return normalise_phone(entry, country)
        return normalise_email(f"a@{domain}")[1:] if local in ("", "*") else match_key(normalise_email(entry))
    except InvalidAddress:
        return None


def _end_of_quiet_hours(timezone: str, hours: tuple[int, int] | None, now: datetime) -> datetime | None:
    if not hours or not timezone:
        return None
    start, end = hours
    local = now.astimezone(ZoneInfo(timezone))
    if (local.hour - start) % 24 >= (end - start) % 24:
        return None
    day = local.date() + timedelta(days=local.hour >= end)
    return datetime.combine(day, time(end), local.tzinfo).astimezone(now.tzinfo)
