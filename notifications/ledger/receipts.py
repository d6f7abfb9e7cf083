"""The inbox of webhook evidence, and finding the intent that a piece of evidence is about."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import msgspec

from notifications.evidence import Evidence
from notifications.ledger.outcomes import storable
from notifications.ledger.snapshots import split_reference
from notifications.models import Intent, Observation, Receipt


def store(using: str, provider: str, evidence: Iterable[Evidence], now: datetime) -> None:
    Receipt.objects.using(using).bulk_create(
        Receipt(provider=provider, evidence=msgspec.to_builtins(storable(item)), received_at=now, due_at=now)
        for item in evidence
    )


def lock_due(using: str, now: datetime, limit: int) -> list[Receipt]:
    due = Receipt.objects.using(using).filter(due_at__lte=now).order_by("due_at")
    return list(due.select_for_update(skip_locked=True)[:limit])


def evidence_of(receipt: Receipt) -> Evidence:
    return msgspec.convert(receipt.evidence, Evidence)


def discard(using: str, receipts: Sequence[Receipt]) -> None:
    Receipt.objects.using(using).filter(pk__in=[receipt.pk for receipt in receipts]).delete()


def reschedule(using: str, receipts: Sequence[Receipt]) -> None:
    Receipt.objects.using(using).bulk_update(receipts, ["due_at"])


def match(using: str, items: Sequence[tuple[str, Evidence]]) -> list[tuple[int, int] | None]:
    """For each (provider, evidence), the intent's id and submission: by our reference, else by their id."""
    references = [split_reference(evidence.reference) for _, evidence in items]
    attempted = Intent.objects.using(using).filter(attempts__gt=0).exclude(token="")
    by_token = dict(attempted.filter(token__in={token for token, _ in references}).values_list("token", "pk"))
    unreferenced = {
        evidence.provider_id
        for (_, evidence), (token, _) in zip(items, references, strict=True)
        if token not in by_token
    }
    by_provider_id = submissions_by_provider_id(using, unreferenced)
    return [
        (by_token[token], submission)
        if token in by_token
        else by_provider_id.get((provider, evidence.provider_id))
        for (provider, evidence), (token, submission) in zip(items, references, strict=True)
    ]


def submissions_by_provider_id(
    using: str, provider_ids: Iterable[str]
) -> dict[tuple[str, str], tuple[int, int]]:
    observed = (
        Observation.objects.using(using).filter(provider_id__in=list(provider_ids)).exclude(provider_id="")
    )
    rows = observed.values_list("provider", "provider_id", "intent_id", "submission")
    return {
        (provider, provider_id): (intent, submission) for provider, provider_id, intent, submission in rows
    }
