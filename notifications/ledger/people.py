"""Finding everything that is about one person, for erasure and export alike."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q, QuerySet

from notifications.addresses import match_key, read_address
from notifications.exceptions import ActionRefused
from notifications.identifiers import identifier
from notifications.ledger.digests import digest_sql
from notifications.ledger.sql import fetch
from notifications.models import Consent, Intent, Preference, Suppression
from notifications.notification_types import DJANGO_MAIL

GROUP = 500
MOST_OTHERS = 20


@dataclass(frozen=True)
class Person:
    using: str
    recipient_id: str | None
    addresses: tuple[str, ...]  # those that the request named, normalised
    named: frozenset[UUID]  # their digests
    digests: frozenset[UUID]  # those, and the digests of every address that the recipient id has had

    def intents(self) -> QuerySet[Intent]:
        """A mailbox can be shared and a number recycled, so only a named address reaches other ids."""
        # Django's mail has an address, and no id of the host's.
        stored_mail = Q(address_digest__in=self.digests, type=DJANGO_MAIL.name)
        return Intent.objects.using(self.using).filter(self._theirs() | stored_mail)

    def intent_groups(self) -> Iterator[list[int]]:
        """It looks again at the end, since a resend may have copied one meanwhile."""
        last = 0
        while ids := sorted(self.intents().filter(pk__gt=last).values_list("pk", flat=True)):
            yield from (ids[start : start + GROUP] for start in range(0, len(ids), GROUP))
            last = ids[-1]

    def consents(self) -> QuerySet[Consent]:
        return Consent.objects.using(self.using).filter(self._theirs())

    def preferences(self) -> QuerySet[Preference]:
        return Preference.objects.using(self.using).filter(self._has_id())

    def suppressions(self) -> QuerySet[Suppression]:
        return Suppression.objects.using(self.using).filter(address_digest__in=self.digests)

    def others(self) -> list[str]:
        """Other recipient ids that have had one of these addresses, and may be the same person."""
        return [found for found in _ids_at(self.using, self.digests) if found != self.recipient_id]

    def _has_id(self) -> Q:
        return Q(recipient_id=self.recipient_id) if self.recipient_id else Q(pk__in=[])

    def _theirs(self) -> Q:
        return self._has_id() | Q(address_digest__in=self.named)


def identify(using: str, recipient_id: str | None, addresses: Collection[str | None]) -> Person:
    """An address alone stands for its recipient id too, if only one has ever had it."""
    normalised = tuple(read_address(address)[1] for address in addresses if address)
    if not recipient_id and not normalised:
        raise ActionRefused("Give a recipient id or an address.")
    statement = f"SELECT {digest_sql('address')} FROM unnest(%(keys)s::text[]) AS address"
    named = frozenset(row[0] for row in fetch(using, statement, {"keys": list(map(match_key, normalised))}))
    candidates = [identifier(recipient_id, "recipient_id")] if recipient_id else _ids_at(using, named)
    if len(candidates) != 1:
        return Person(using, None, normalised, named, named)
    intents, consents = (
        model.objects.using(using).filter(recipient_id=candidates[0]).values_list("address_digest", flat=True)
        for model in (Intent, Consent)
    )
    return Person(using, candidates[0], normalised, named, named.union(filter(None, intents.union(consents))))


def _ids_at(using: str, digests: Collection[UUID]) -> list[str]:
    intents, consents = (
        rows.filter(address_digest__in=digests)
        .exclude(recipient_id="")
        .values_list("recipient_id", flat=True)
        for rows in (Intent.objects.using(using).exclude(type=DJANGO_MAIL.name), Consent.objects.using(using))
    )
    return sorted(intents.union(consents)[:MOST_OTHERS])
