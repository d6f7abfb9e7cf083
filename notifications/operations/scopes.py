"""Checking what staff typed. A mistyped name would cover nothing, and look as if it had worked."""

from collections.abc import Collection, Iterable
from datetime import datetime
from difflib import get_close_matches

from django.utils import timezone

from notifications.catalog import declared_types
from notifications.conf import settings
from notifications.exceptions import ActionRefused
from notifications.ledger.selections import Selection
from notifications.ledger.tallies import totals
from notifications.models import FrozenInputs
from notifications.providers import adapter_class
from notifications.queues import queue_name
from notifications.rendering import template_hashes
from notifications.states import Cause, Channel, Queue, Reason, State, SuppressionReason
from notifications.text import clean_text

MOST_NAMED = 5


def require(what: str, name: str, known: Iterable[str]) -> None:
    """An empty name narrows nothing, and always passes."""
    names = sorted(map(str, known))
    if name and name not in names:
        hint = _likely(name, names) or f" Choose from: {', '.join(filter(None, names)) or 'none'}."
        raise ActionRefused(f"No {what} is named {name!r}.{hint}")


def _likely(name: str, names: Iterable[str]) -> str:
    return "".join(f" Did you mean {match!r}?" for match in get_close_matches(name.lower(), names, n=1))


def read_queue(using: str, name: str) -> str:
    """A queue by its short name, or by the name that Celery and Flower show."""
    region = settings().region_of(using)
    spellings = {
        spelling: str(queue)
        for queue in Queue
        for spelling in (queue, f"notifications.{queue}", queue_name(region, queue))
    }
    require("queue", name, spellings)
    return spellings.get(name, "")


def check_template(using: str, type: str, version: int | None) -> None:
    """A type or version that has left the code may still have intents."""
    if version is not None and not type:
        raise ActionRefused("Each type numbers its own versions, so name the type too.")
    if not type:
        return
    recorded = totals(using, ["type", "version"])
    require("notification type", type, {*declared_types(), *(name for name, _ in recorded)})
    versions = {number for name, number in recorded if name == type}
    if kind := declared_types().get(type):
        versions |= {kind.version, *template_hashes(kind)}
    if version is not None and version not in versions:
        listed = ", ".join(map(str, sorted(versions)))
        raise ActionRefused(f"{type} has no version {version}. Its versions: {listed}.")


def check_route(using: str, channel: str, provider: str, type: str) -> None:
    """That each exists, and that some message could be all three."""
    accounts = settings().providers_in(settings().region_of(using))
    require("channel", channel, Channel)
    require("provider in this region", provider, accounts)
    if provider:
        carried = adapter_class(accounts[provider]).channel
        if channel not in ("", carried):
            raise ActionRefused(f"{provider} sends no {channel}.")
        channel = carried
    if channel and (kind := declared_types().get(type)) and channel not in kind.channels:
        raise ActionRefused(f"{type} is not sent by {channel}.")


def check_batch(using: str, batch: str) -> None:
    batches = FrozenInputs.objects.using(using).exclude(batch="").values_list("batch", flat=True)
    if batch and not batches.filter(batch=batch).exists():
        neighbours = [
            *batches.filter(batch__lt=batch).order_by("-batch")[:1],
            *batches.filter(batch__gt=batch).order_by("batch")[:1],
        ]
        raise ActionRefused(f"No intent is in a batch named {batch!r}.{_likely(batch, neighbours)}")


def check_cohort(using: str, cohort: Collection[str]) -> None:
    """A cohort may span regions, so an id need only be known in one."""
    unknown = set(cohort)
    for database in dict.fromkeys([using, *settings().databases]):
        known = FrozenInputs.objects.using(database).filter(recipient_id__in=unknown)
        unknown -= set(known.values_list("recipient_id", flat=True).distinct())
    if any("@" in recipient or recipient.startswith("+") for recipient in unknown):
        raise ActionRefused("A cohort is a list of recipient ids, such as seller:73, and not of addresses.")
    if unknown:
        named = ", ".join(map(repr, sorted(unknown)[:MOST_NAMED]))
        raise ActionRefused(f"{len(unknown):,} of the cohort's recipient ids have no intent: {named}.")


def check_selection(using: str, selection: Selection) -> None:
    if not selection.filters() and not selection.everything:
        raise ActionRefused("Nothing narrows the selection. Give a filter, or ask for all intents (--all).")
    for name, value in selection.filters().items():
        if isinstance(value, datetime) and timezone.is_naive(value):
            raise ActionRefused(f"{name} needs a time zone.")
        if isinstance(value, str) and value != clean_text(value):
            raise ActionRefused(f"{name} holds a character that no intent can have.")
    for start, end in (
        (selection.created_from, selection.created_until),
        (selection.submitted_from, selection.submitted_until),
    ):
        if start and end and start >= end:
            raise ActionRefused("The time window must start before it ends.")
    for state in selection.states:
        require("state", state, State)
    require("reason", selection.reason, {*Reason, *Cause, *SuppressionReason})
    require("channel", selection.channel, Channel)
    check_template(using, selection.type, selection.version)
    check_batch(using, selection.batch)
    # A provider that has left the settings may still have intents.
    if selection.provider not in ("", *settings().providers) and not selection.queryset(using).exists():
        require("provider", selection.provider, settings().providers)
