"""Which provider accounts can serve a lane."""

from notifications.conf import ProviderSettings, settings
from notifications.policy.progress import pinned_provider
from notifications.providers import adapter_class


def accounts_for(region: str, lane: str) -> dict[str, ProviderSettings]:
    """In order of preference, and only from that region."""
    accounts = settings().providers_in(region)
    if pinned := pinned_provider(lane):
        return {pinned: accounts[pinned]} if pinned in accounts else {}
    return {name: account for name, account in accounts.items() if adapter_class(account).channel == lane}


def channel_of(region: str, lane: str) -> str:
    return next((adapter_class(account).channel for account in accounts_for(region, lane).values()), lane)
