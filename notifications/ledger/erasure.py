"""Rewriting the ledger without one person. All of it runs inside `sql.housekeeping`."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet, TextField
from django.db.models.functions import MD5, Cast, Coalesce

from notifications.ledger import retention
from notifications.ledger.people import Person
from notifications.models import (
    AuditEntry,
    BulkAction,
    Consent,
    Event,
    FrozenInputs,
    Hold,
    Intent,
    Observation,
    Receipt,
    Rollout,
    Suppression,
)
from notifications.notification_types import DJANGO_MAIL
from notifications.policy.mentions import ERASED, Mentions

ERASURE = "erasure"


def mentions_of(person: Person, name: str | None) -> Mentions:
    known = set(person.intents().values_list("destination", "name").distinct())
    addresses = {*person.addresses, *person.suppressions().values_list("address", flat=True)}
    names = {name or "", *(used for _, used in known)}
    return Mentions(person.recipient_id, addresses | {address for address, _ in known}, names)


def strike_from_notes(using: str, mentions: Mentions) -> None:
    """Records that are about something else, where staff or a provider may have quoted the person."""
    reasons = {AuditEntry: "reason", Hold: "reason", BulkAction: "reason", Suppression: "lift_reason"}
    for model, column in reasons.items():
        _rewrite(
            model._default_manager.using(using), mentions.prose_sieve, mentions.struck_from_prose, column
        )
    _strike(AuditEntry.objects.using(using), mentions, "details")
    _strike(Hold.objects.using(using), mentions, "cohort")
    _strike(Rollout.objects.using(using), mentions, "cohort")
    _strike(BulkAction.objects.using(using), mentions, "selection", "stopped_because")
    _strike(Suppression.objects.using(using), mentions, "evidence")
    _strike(Consent.objects.using(using), mentions, "source", "withdrawal_source")
    _rewrite(
        Receipt.objects.using(using),
        mentions.sieve,
        lambda evidence: mentions.struck_from(evidence | {"detail": ""}),
        "evidence",
    )


def erase_intents(using: str, ids: Sequence[int], mentions: Mentions, now: datetime) -> None:
    """The intents must be locked. Their digests stay, for deduplication, late bounces and opt-outs."""
    frozen = FrozenInputs.objects.using(using).filter(pk__in=ids)
    retention.remove_content(using, ids, now)
    retention.remove_raw_payloads(using, ids)
    frozen.update(recipient_id="")
    _strike(frozen, mentions, "batch", "sender")
    _strike(Event.objects.using(using).filter(pk__in=frozen.values("event_id")), mentions, "key")
    Intent.objects.using(using).filter(pk__in=ids).update(note="", revision=F("revision") + 1)
    # The key of an observation can hold its status.
    observations = Observation.objects.using(using).filter(intent_id__in=ids)
    observations.filter(status__iregex=mentions.sieve).update(status=ERASED, key=MD5("key"))
    AuditEntry.objects.using(using).filter(intent_id__in=ids).update(reason=ERASED)


def sharing_stored_mail(using: str, ids: Sequence[int]) -> list[int]:
    """The other recipients' copies of the mail that came through the email backend."""
    mail = Intent.objects.using(using).filter(type=DJANGO_MAIL.name)
    copies = mail.filter(event__in=mail.filter(pk__in=ids).values("event_id"), erased_at__isnull=True)
    return list(copies.exclude(pk__in=ids).values_list("pk", flat=True))


def strike_from_copies(using: str, ids: Sequence[int], mentions: Mentions) -> None:
    """The intents must be locked. Those that are unsent still go out."""
    copies = FrozenInputs.objects.using(using).filter(pk__in=ids)
    _rewrite(copies, mentions.prose_sieve, mentions.struck_from_mail, "context")
    retention.outdate(using, ids)


def erase_suppressions(person: Person) -> int:
    """They match on the digest, so they go on working."""
    person.suppressions().exclude(lift_reason="").update(lift_reason=ERASED)
    return person.suppressions().update(address="", evidence="")


def erase_choices(person: Person, now: datetime) -> int:
    """A consent stays as a withdrawn digest, so that importing an old list cannot bring it back."""
    person.preferences().delete()
    return person.consents().update(
        recipient_id="", source=ERASED, withdrawn_at=Coalesce("withdrawn_at", now), withdrawal_source=ERASURE
    )


def _strike(rows: QuerySet[Any], mentions: Mentions, *columns: str) -> None:
    for column in columns:
        _rewrite(rows, mentions.sieve, mentions.struck_from, column)


def _rewrite(rows: QuerySet[Any], sieve: str, edit: Callable[[Any], Any], column: str) -> None:
    """One value at a time, as a stored mail can be megabytes."""
    quoting = rows.alias(as_text=Cast(column, TextField())).filter(as_text__iregex=sieve)
    for pk in list(quoting.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True)):
        row = rows.filter(pk=pk)
        stored = row.values_list(column, flat=True).get()
        if (edited := edit(stored)) != stored:
            row.update(**{column: edited})
