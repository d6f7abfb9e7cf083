"""Into review and out of it: quarantine, replay, and the list by cause."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from notifications.delivery.followups import fallback_channel
from notifications.delivery.terms import terms_for
from notifications.ledger.outcomes import Change, amend
from notifications.ledger.selections import Selection
from notifications.ledger.snapshots import Snapshot
from notifications.ledger.tallies import totals
from notifications.models import Intent
from notifications.policy import transitions
from notifications.reports.wording import REASONS
from notifications.states import Queue, Reason, State


class ReviewGroup(NamedTuple):
    reason: str
    type: str
    version: int
    channel: str
    intents: int
    why: str
    next_step: str

    @property
    def selection(self) -> Selection:
        return Selection(
            states=(State.REVIEW,),
            reason=self.reason,
            type=self.type,
            version=self.version,
            channel=self.channel,
        )


def review_groups(using: str) -> list[ReviewGroup]:
    """What needs a person, largest group first."""
    counts = totals(using, ["reason", "type", "version", "channel"], state=State.REVIEW, pruned=False)
    groups = [
        ReviewGroup(reason, type, version, channel, count, *REASONS.get(reason, (reason, "")))
        for (reason, type, version, channel), count in sorted(counts.items())
    ]
    return sorted(groups, key=lambda group: -group.intents)


def quarantine(using: str, ids: Collection[int]) -> None:
    """For intents that the caller has locked and checked. A doubted attempt stays doubted."""
    amend(using, ids, lambda intent: Change(transitions.to_review(intent.progress, Reason.QUARANTINED)))


def replay(using: str, ids: Collection[int], now: datetime) -> None:
    """For intents that the caller has locked and checked. What was due later goes back to waiting for it."""
    early = Intent.objects.using(using).filter(pk__in=ids, attempts=0, starts_at__gt=now)
    starts = dict(early.values_list("pk", "starts_at"))

    def replayed(intent: Snapshot) -> Change:
        progress = transitions.replay(intent.progress, terms_for(intent), now)
        if starts_at := starts.get(progress.id):
            reason = Reason.FALLBACK if intent.channel == fallback_channel(intent.type) else Reason.SCHEDULED
            progress = replace(
                progress, state=State.PENDING, reason=reason, queue=Queue.SEND, due_at=starts_at
            )
        return Change(progress)

    amend(using, ids, replayed)
