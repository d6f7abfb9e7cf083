"""Each provider account: its credentials, webhook secret, and concurrency against its quota."""

import asyncio
import math
from collections.abc import Iterator
from typing import Any

from notifications.conf import ProviderSettings, settings
from notifications.domain.findings import Finding, Level
from notifications.evidence import Evidence
from notifications.providers import build_provider
from notifications.providers.base import Provider
from notifications.states import Cause, Outcome

USUAL_CALL = 0.25  # seconds


def check_providers(region: str, hosts: int) -> Iterator[Finding]:
    accounts = settings().providers_in(region)
    if not accounts:
        fix = "Add one to NOTIFICATIONS['PROVIDERS']."
        yield Finding("providers", Level.PROBLEM, "There is no provider, so every message is skipped.", fix)
    for name, account in accounts.items():
        provider, path = build_provider(name), f"NOTIFICATIONS['PROVIDERS'][{name!r}]"
        yield _credentials(name, asyncio.run(_try_credentials(provider)), path)
        if provider.capabilities.webhooks:
            yield _webhooks(name, provider, path)
        yield _quota(name, account, hosts, path)


async def _try_credentials(provider: Provider[Any]) -> Evidence | None:
    try:
        return await provider.check_credentials()
    finally:
        await provider.close()


def _credentials(name: str, evidence: Evidence | None, path: str) -> Finding:
    if evidence is None:
        found = f"{name} has no way to try its credentials without sending."
        return Finding("credentials", Level.WARNING, found, "Run `notifications test --to ADDRESS`.")
    if evidence.outcome is Outcome.ACCEPTED:
        return Finding("credentials", Level.OK, f"{name} accepts them.")
    if evidence.cause is Cause.ACCOUNT:
        found, fix = "refused the account", f"Correct the credentials in {path}['OPTIONS']."
    else:
        found, fix = "could not be asked", f"Check the network, the provider's status and {path}['OPTIONS']."
    return Finding("credentials", Level.PROBLEM, f"{name} {found} ({evidence.status}).", fix)


def _webhooks(name: str, provider: Provider[Any], path: str) -> Finding:
    if not provider.webhook_url:
        loss = "arrive only by polling" if provider.capabilities.lookup else "never arrive"
        fix = f"Set {path}['WEBHOOK_URL'], and register it with the provider."
        return Finding("webhooks", Level.WARNING, f"{name} has no webhook, so receipts {loss}.", fix)
    if not provider.verifies_webhooks:
        fix = f"Add the provider's webhook secret or key to {path}['OPTIONS']."
        return Finding("webhooks", Level.PROBLEM, f"{name} has no secret, so each webhook is refused.", fix)
    return Finding("webhooks", Level.OK, f"{name} has its address and secret.")


def _quota(name: str, account: ProviderSettings, hosts: int, path: str) -> Finding:
    in_flight = account.concurrency * hosts
    reachable = f"{name}: {in_flight} in flight can send about {in_flight / USUAL_CALL:,.0f} a second"
    if account.rate is None:
        fix = f"If the account has a quota, set {path}['RATE'] to it."
        return Finding("quota", Level.WARNING, f"{reachable}, and no RATE limits that.", fix)
    found = f"{reachable}, and RATE is {account.rate:g}."
    if (needed := math.ceil(account.rate * USUAL_CALL / hosts)) > account.concurrency:
        return Finding(
            "quota", Level.WARNING, found, f"To use the quota, raise {path}['CONCURRENCY'] to {needed}."
        )
    return Finding("quota", Level.OK, found)
