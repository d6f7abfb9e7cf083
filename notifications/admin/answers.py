"""Intents as support reads them: a sentence per channel, grouped by event and recipient."""

from collections.abc import Mapping
from typing import NamedTuple

from notifications.models import Intent
from notifications.reports.verdicts import Verdict, verdicts_on


class Answer(NamedTuple):
    region: str
    first: Intent
    lines: list[tuple[Intent, Verdict]]


def answers_about(by_region: Mapping[str, list[Intent]]) -> list[Answer]:
    """The latest event first."""
    answers: dict[object, Answer] = {}
    for region, intents in by_region.items():
        for intent, verdict in zip(intents, verdicts_on(intents), strict=True):
            subject = (region, intent.event_id, intent.recipient_id)
            answers.setdefault(subject, Answer(region, intent, [])).lines.append((intent, verdict))
    return sorted(
        answers.values(), key=lambda answer: (answer.first.created_at, answer.first.pk), reverse=True
    )
