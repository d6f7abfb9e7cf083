"""How each provider account is doing, as the workers last found it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from notifications.conf import settings
from notifications.models import ProviderHealth
from notifications.providers import adapter_class

Condition = Literal["healthy", "unused", "throttled", "recovering", "tripped"]


@dataclass(frozen=True)
class Account:
    name: str
    channel: str
    condition: Condition
    cause: str  # why it is tripped
    tripped_at: datetime | None
    accepted_at: datetime | None  # when it last dealt with a message


def accounts_of(using: str, now: datetime) -> list[Account]:
    known, accounts = ProviderHealth.objects.using(using).in_bulk(), []
    for name, account in settings().providers_in(settings().region_of(using)).items():
        health, channel = known.get(name, ProviderHealth()), str(adapter_class(account).channel)
        condition = _condition(health, now)
        accounts.append(
            Account(name, channel, condition, health.cause, health.tripped_at, health.accepted_at)
        )
    return accounts


def _condition(health: ProviderHealth, now: datetime) -> Condition:
    if health.tripped_at:
        return "tripped"
    if health.blocked_until and health.blocked_until > now:
        return "throttled"
    if health.ramp_until and health.ramp_until > now:
        return "recovering"
    return "healthy" if health.accepted_at else "unused"
