"""The `NOTIFICATIONS` setting, read once and validated."""

from datetime import timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from django.conf import settings as django_settings
from django.core.signals import setting_changed
from django.db import DEFAULT_DB_ALIAS
from django.dispatch import receiver
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from notifications.exceptions import UnknownRegion

DEFAULT_REGION = "default"
EXAMPLE_SENDER = "Example Shop <orders@example.com>"
EXAMPLE_SITE_URL = "https://shop.example.com"

Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,39}$")]
Country = Annotated[str, StringConstraints(pattern=r"^[A-Z]{2}$")]
WebAddress = Annotated[str, StringConstraints(pattern=r"^https?://[^\s/?#]+[^\s?#]*$")]
Period = Annotated[timedelta, Field(gt=timedelta(0))]
Hour = Annotated[int, Field(ge=0, le=23)]


class Section(BaseModel):
    # Options hold credentials, so a validation error must not quote its input.
    model_config = ConfigDict(
        alias_generator=str.upper, extra="forbid", frozen=True, hide_input_in_errors=True
    )


class ProviderSettings(Section):
    adapter: str
    options: dict[str, Any] = Field(default={}, repr=False)
    region: Name | None = None
    concurrency: PositiveInt = 20
    rate: PositiveFloat | None = None
    lookup_rate: PositiveFloat | None = None
    timeout: PositiveFloat = 30
    webhook_url: WebAddress | Annotated[str, StringConstraints(max_length=0)] = ""


class RegionSettings(Section):
    database: str
    broker_url: str = Field(default="", repr=False)


class SmsSettings(Section):
    default_country: Country | None = None
    allowed_countries: frozenset[Country] | None = None
    senders: dict[Country, str] = {}
    daily_cap_per_recipient: PositiveInt | None = 100
    daily_cap: PositiveInt | None = 100_000
    quiet_hours: tuple[Hour, Hour] | None = (21, 8)


class RetentionSettings(Section):
    content: Period = timedelta(days=30)
    raw_payloads: Period = timedelta(days=14)
    ledger: Period = timedelta(days=400)


class Settings(Section):
    sender: str = EXAMPLE_SENDER
    site_url: WebAddress = EXAMPLE_SITE_URL
    template_dirs: tuple[Path, ...] = ()
    default_locale: str = "en"
    max_attachment_bytes: PositiveInt = 7_000_000
    providers: dict[Name, ProviderSettings] = {}
    regions: dict[Name, RegionSettings] = {DEFAULT_REGION: RegionSettings(DATABASE=DEFAULT_DB_ALIAS)}
    broker_url: str = Field(default="", repr=False)
    send_workers: PositiveInt = 2
    lease: Annotated[timedelta, Field(ge=timedelta(seconds=2))] = timedelta(seconds=30)
    poll_intervals: Annotated[tuple[Period, ...], Field(min_length=1)] = tuple(
        timedelta(minutes=minutes) for minutes in (1, 5, 15, 60)
    )
    reconcile_for: Period = timedelta(minutes=15)
    allow_list: tuple[str, ...] | None = Field(default=None, repr=False)
    sms: SmsSettings = SmsSettings()
    retention: RetentionSettings = RetentionSettings()
    metrics_token: str = Field(default="", repr=False)

    @model_validator(mode="after")
    def _regions_agree(self) -> Self:
        if not self.regions or len(self._region_by_database) != len(self.regions):
            raise ValueError("REGIONS needs at least one region, and a DATABASE of its own for each")
        for name, account in self.providers.items():
            if account.region not in self.regions and (account.region or len(self.regions) > 1):
                raise ValueError(f"provider {name!r} needs a REGION, one of: {', '.join(self.regions)}")
        return self

    @cached_property
    def _region_by_database(self) -> dict[str, str]:
        return {region.database: name for name, region in self.regions.items()}

    @property
    def databases(self) -> list[str]:
        return list(self._region_by_database)

    def database_of(self, region: str) -> str:
        if region not in self.regions:
            raise UnknownRegion(f"No region is named {region!r}. The regions: {', '.join(self.regions)}.")
        return self.regions[region].database

    def region_of(self, using: str) -> str:
        if using not in self._region_by_database:
            raise UnknownRegion(f"The database {using!r} is not in NOTIFICATIONS['REGIONS'].")
        return self._region_by_database[using]

    def belongs_to(self, recorded: str, region: str) -> bool:
        """Intents from before REGIONS was set belong to whichever region now has the default database."""
        return recorded == region or (
            recorded == DEFAULT_REGION and self.database_of(region) == DEFAULT_DB_ALIAS
        )

    def providers_in(self, region: str) -> dict[str, ProviderSettings]:
        """That region's accounts, in order of preference."""
        return {name: account for name, account in self.providers.items() if account.region in (None, region)}


@cache
def settings() -> Settings:
    return Settings.model_validate(getattr(django_settings, "NOTIFICATIONS", {}))


@receiver(setting_changed)
def _forget_settings(*, setting: str, **_: Any) -> None:
    if setting == "NOTIFICATIONS":
        settings.cache_clear()
