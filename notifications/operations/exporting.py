"""Everything that a region's ledger holds about one person, as JSON values."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
from django.db.models import F, QuerySet

from notifications.conf import settings
from notifications.ledger.audit import Staff, audit
from notifications.ledger.people import Person, identify
from notifications.models import Attempt, AuditEntry, Intent, Observation
from notifications.notification_types import DJANGO_MAIL

WITHHELD = "[withheld]"
_INTENT = (
    *("id", "type", "version", "channel", "purpose", "generation", "recipient_id", "destination", "name"),
    *("locale", "timezone", "context", "sender", "state", "reason", "possible_duplicate"),
    *("created_at", "submitted_at", "finished_at", "erased_at"),
)
_ATTEMPT = ("number", "provider", "rule", "opened_at")
_OBSERVATION = ("source", "provider", "provider_id", "outcome", "cause", "status", "detail", "observed_at")
_CONSENT = ("channel", "purpose", "source", "given_at", "withdrawn_at", "withdrawal_source")
_SUPPRESSION = (
    *("channel", "address", "reason", "evidence"),
    *("created_at", "expires_at", "lifted_at", "lift_reason"),
)


def export_recipient(
    using: str, staff: Staff, *, recipient_id: str | None = None, address: str | None = None
) -> dict[str, Any]:
    return export_person(identify(using, recipient_id, [address]), staff)


def export_person(person: Person, staff: Staff) -> dict[str, Any]:
    audit(person.using, staff, "export", recipient_id=person.recipient_id, intents=person.intents().count())
    preferences = person.preferences().order_by("pk").values("type", "channel", "wanted", "changed_at")
    export = {
        "region": settings().region_of(person.using),
        "recipient_id": person.recipient_id,
        "intents": [intent for ids in person.intent_groups() for intent in _intents(person.using, ids)],
        "consents": list(person.consents().order_by("pk").values(*_CONSENT)),
        "preferences": list(preferences),
        "suppressions": list(person.suppressions().order_by("pk").values(*_SUPPRESSION)),
    }
    return dict(msgspec.to_builtins(export))


def _intents(using: str, ids: list[int]) -> Iterator[dict[str, Any]]:
    history = {
        "attempts": _by_intent(Attempt.objects.using(using).order_by("number"), ids, _ATTEMPT),
        "observations": _by_intent(
            Observation.objects.using(using).order_by("observed_at"), ids, _OBSERVATION
        ),
        "staff_actions": _by_intent(
            AuditEntry.objects.using(using).order_by("pk"), ids, ("at", "action", "reason")
        ),
    }
    intents = Intent.objects.using(using).filter(pk__in=ids).order_by("pk")
    for intent in intents.values(*_INTENT, event_key=F("event__key")):
        intent_export = {**intent, **{name: rows[intent["id"]] for name, rows in history.items()}}
        yield _withhold_text(intent_export) if intent["type"] == DJANGO_MAIL.name else intent_export


def _withhold_text(intent: dict[str, Any]) -> dict[str, Any]:
    """Mail from the email backend may hold a live sign-in link, and other people's addresses."""
    observations = [observation | {"detail": WITHHELD} for observation in intent["observations"]]
    return intent | {"context": intent["context"] and WITHHELD, "observations": observations}


def _by_intent(rows: QuerySet[Any], ids: list[int], columns: tuple[str, ...]) -> dict[int, list[Any]]:
    grouped = defaultdict(list)
    for row in rows.filter(intent_id__in=ids).values("intent_id", *columns):
        grouped[row.pop("intent_id")].append(row)
    return grouped
