"""Erasing one person from a region's ledger."""

from dataclasses import dataclass
from functools import partial

from django.utils import timezone

from notifications.ledger import erasure
from notifications.ledger.audit import Staff, audit
from notifications.ledger.outcomes import amend
from notifications.ledger.people import Person, identify
from notifications.ledger.snapshots import lock_snapshots
from notifications.ledger.sql import housekeeping
from notifications.operations.cancelling import cancellation
from notifications.policy.mentions import Mentions
from notifications.states import Reason


@dataclass
class Erasure:
    intents: int = 0
    cancelled: int = 0
    consents: int = 0
    suppressions: int = 0  # they lose the address and stay in force
    others: tuple[str, ...] = ()  # other recipient ids that have had one of the addresses


def erase_recipient(
    using: str, staff: Staff, *, recipient_id: str | None = None, address: str | None = None
) -> Erasure:
    return erase_person(identify(using, recipient_id, [address]), staff)


def erase_person(person: Person, staff: Staff, name: str | None = None) -> Erasure:
    """Commits in small groups. What finds the rest goes last, so if it is cut short, run it again."""
    using, done = person.using, Erasure(others=tuple(person.others()))
    mentions, found = erasure.mentions_of(person, name), person.intents().count()
    with housekeeping(using):
        erasure.strike_from_notes(using, mentions)
        erasure.erase_suppressions(person)
        unquoted = Staff(mentions.struck_from(staff.name), mentions.struck_from_prose(staff.reason))
        audit(using, unquoted, "erase", intents=found)
    for ids in person.intent_groups():
        done.cancelled += _erase_intents(person, ids, mentions)
        done.intents += len(ids)
    with housekeeping(using):
        done.suppressions = erasure.erase_suppressions(person)  # a bounce may have added one meanwhile
        done.consents = erasure.erase_choices(person, timezone.now())
    return done


def _erase_intents(person: Person, ids: list[int], mentions: Mentions) -> int:
    """An intent that a provider may have keeps its state. The erased mark stops any further attempt."""
    using = person.using
    with housekeeping(using):
        copies = erasure.sharing_stored_mail(using, ids)
        lock_snapshots(using, ids + copies)
        cancelled = amend(using, ids, partial(cancellation, reason=Reason.ERASED))
        erasure.strike_from_copies(using, copies, mentions)
        erasure.erase_intents(using, ids, mentions, timezone.now())
    return len(cancelled)
