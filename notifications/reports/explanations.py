"""The answer to "what happened to this notification?"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from notifications.conf import settings
from notifications.models import Intent
from notifications.reports.search import find_intents
from notifications.reports.timelines import Entry, timelines_of
from notifications.reports.verdicts import verdicts_on

NOTHING_FOUND = (
    "No event was recorded for that, so nothing was sent. "
    "Check the spelling, and that the order exists and was saved through code that calls notify."
)


@dataclass(frozen=True)
class Explanation:
    id: int
    key: str
    region: str
    channel: str
    state: str
    reason: str
    possible_duplicate: bool
    verdict: str
    next_step: str
    timeline: list[Entry]

    def as_json(self) -> dict[str, Any]:
        """Without the providers' raw text, which may quote an address."""
        timeline = [
            {"at": entry.at.isoformat(), "kind": entry.kind, "text": entry.text} for entry in self.timeline
        ]
        return {**vars(self), "timeline": timeline}


def explain(query: str, *, using: str | None = None) -> list[Explanation]:
    """Search one database, or by default every region's, and explain each intent found."""
    databases = [using] if using else settings().databases
    return [item for database in databases for item in explanations_of(find_intents(database, query))]


def explanations_of(intents: Sequence[Intent]) -> list[Explanation]:
    """For intents of one database, in a fixed number of queries."""
    return [
        Explanation(
            id=intent.pk,
            key=intent.key,
            region=intent.region,
            channel=intent.channel,
            state=intent.state,
            reason=intent.reason,
            possible_duplicate=intent.possible_duplicate,
            verdict=verdict.sentence,
            next_step=verdict.next_step,
            timeline=timeline,
        )
        for intent, verdict, timeline in zip(
            intents, verdicts_on(intents), timelines_of(intents), strict=True
        )
    ]
