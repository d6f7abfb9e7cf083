"""System checks: each names the key, what was expected and what to do."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from django.conf import settings as django_settings
from django.core.checks import CheckMessage, Error, register
from django.core.checks import Warning as CheckWarning
from django.db import connections
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from notifications import conf
from notifications.addresses import parse_mailbox
from notifications.catalog import declared_types
from notifications.exceptions import InvalidAddress
from notifications.http.webhooks import webhook_problems
from notifications.notification_types import templated_types
from notifications.policy.permission import read_allow_list_entry
from notifications.providers import ADAPTERS, adapter_class, build_provider
from notifications.rendering.checking import declaration_problems

_KNOWN_KEYS = {name.upper() for section in conf.Section.__subclasses__() for name in section.model_fields}


@register("notifications")
def check_settings(**_: Any) -> list[CheckMessage]:
    try:
        conf.settings()
    except ValidationError as error:
        return [_invalid_setting(details) for details in error.errors()]
    return [
        *(Error(problem, id="notifications.E002") for problem in _database_problems()),
        *(
            Error(problem, id="notifications.E003")
            for problem in [*_provider_problems()] or webhook_problems()
        ),
        *(Error(problem, id="notifications.E004") for problem in _address_problems()),
        *(Error(problem, id="notifications.E005") for problem in declaration_problems()),
    ]


@register("notifications", deploy=True)
def check_deployment(**_: Any) -> list[CheckMessage]:
    if check_settings():
        return []
    settings, messages = conf.settings(), list[CheckMessage]()
    for key, value, example in [
        ("SENDER", settings.sender, conf.EXAMPLE_SENDER),
        ("SITE_URL", settings.site_url, conf.EXAMPLE_SITE_URL),
    ]:
        if value == example:
            text = f"NOTIFICATIONS[{key!r}] is still the example. Set your own."
            messages.append(Error(text, id="notifications.E006"))
    used = {channel for kind in templated_types().values() for channel in kind.channels}
    for region in settings.regions:
        served = {adapter_class(account).channel for account in settings.providers_in(region).values()}
        for channel in sorted(used - served):
            text = f"No {channel} provider serves the region {region!r}, so that channel is skipped."
            messages.append(CheckWarning(text, id="notifications.W001"))
    return messages


def _invalid_setting(details: ErrorDetails) -> Error:
    path = "NOTIFICATIONS" + "".join(f"[{part!r}]" for part in details["loc"])
    if details["type"] == "extra_forbidden":
        likely = get_close_matches(str(details["loc"][-1]).upper(), _KNOWN_KEYS, n=1)
        return Error(
            f"{path} is not a setting.",
            hint=f"Did you mean {likely[0]!r}?" if likely else None,
            id="notifications.E001",
        )
    given = details["input"]
    # Text and containers may hold credentials.
    came = repr(given) if isinstance(given, int | float | None) else f"a {type(given).__name__}"
    suffix = "" if details["type"] in ("missing", "value_error") else f" It is {came}."
    return Error(f"{path}: {details['msg']}.{suffix}", id="notifications.E001")


def _database_problems() -> Iterator[str]:
    if not django_settings.USE_TZ:
        yield "USE_TZ must be True: leases and due times are compared across hosts."
    for name, region in conf.settings().regions.items():
        database = django_settings.DATABASES.get(region.database)
        if database is None:
            yield f"The database {region.database!r} of the region {name!r} is not in DATABASES."
        elif connections[region.database].vendor != "postgresql":
            yield f"The database {region.database!r} must be PostgreSQL, not {database['ENGINE']}."
        elif not connections[region.database].settings_dict["AUTOCOMMIT"]:
            yield f"The database {region.database!r} needs AUTOCOMMIT, or the workers would never commit."


def _provider_problems() -> Iterator[str]:
    for name, account in conf.settings().providers.items():
        path = f"NOTIFICATIONS['PROVIDERS'][{name!r}]"
        if account.adapter not in ADAPTERS and "." not in account.adapter:
            yield f"{path}['ADAPTER'] is {account.adapter!r}. Give a dotted path, or: {', '.join(ADAPTERS)}."
            continue
        try:
            build_provider(name)
        except (ImportError, TypeError, ValueError) as error:
            yield f"{path}: {error}"


def _address_problems() -> Iterator[str]:
    senders = {
        f"The sender of the type {name!r}": kind.sender
        for name, kind in declared_types().items()
        if kind.sender
    }
    for what, sender in {"NOTIFICATIONS['SENDER']": conf.settings().sender, **senders}.items():
        try:
            parse_mailbox(sender)
        except InvalidAddress as error:
            yield f"{what} is not valid. {error}"
    for index, entry in enumerate(conf.settings().allow_list or ()):
        if not read_allow_list_entry(entry, conf.settings().sms.default_country):
            yield f"NOTIFICATIONS['ALLOW_LIST'][{index}] is not an address, a number or an @domain."
