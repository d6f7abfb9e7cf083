"""A set of intents, explained by its counts."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from notifications.models import Intent
from notifications.reports.listings import PAGE, Listing, listed_intents
from notifications.reports.search import NEWEST_FIRST
from notifications.reports.wording import standing


class Share(NamedTuple):
    standing: str
    state: str
    intents: int
    condition: Q


@dataclass(frozen=True)
class Breakdown:
    members: QuerySet[Intent]
    shares: list[Share]  # largest first
    complete: bool  # false if the set was too large to count to its end

    @property
    def total(self) -> int:
        return sum(share.intents for share in self.shares)

    def page(self, before: int | None, only: str = "") -> Listing[Intent]:
        """The intents behind one standing's count, or behind all."""
        conditions = {"": Q(), **{share.standing: share.condition for share in self.shares}}
        rows = self.members.filter(conditions.get(only, Q(pk__in=[])))
        rows = rows if before is None else rows.filter(pk__lt=before)
        ids = list(rows.order_by(NEWEST_FIRST).values_list("pk", flat=True)[: PAGE + 1])
        found = list(listed_intents(self.members.db).filter(pk__in=ids[:PAGE]).order_by("-pk"))
        return Listing(found, ids[PAGE - 1] if len(ids) > PAGE else None)


def shares_of(members: QuerySet[Intent]) -> list[Share]:
    groups = members.annotate(finished=Q(finished_at__isnull=False)).values_list(
        "state", "reason", "finished"
    )
    counts: Counter[tuple[str, str]] = Counter()
    conditions: dict[str, Q] = {}
    for state, reason, finished, count in groups.annotate(Count("pk")).order_by("state"):
        words = standing(state, reason, finished)
        counts[words, state] += count
        group = Q(state=state, reason=reason, finished_at__isnull=not finished)
        conditions[words] = conditions.get(words, Q()) | group
    return [Share(words, state, count, conditions[words]) for (words, state), count in counts.most_common()]
