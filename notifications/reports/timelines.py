"""An intent's story, told from its records."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from notifications.models import Attempt, AuditEntry, Intent, Observation
from notifications.reports.wording import why
from notifications.states import NEVER_SENT, Cause, Outcome, Queue, Source, State

Record = TypeVar("Record", Attempt, Observation, AuditEntry)

_SOURCES: dict[str, str] = {
    Source.REPLY: "Reply from {provider}",
    Source.POLL: "Poll of {provider}",
    Source.SEARCH: "Search at {provider}",
    Source.WEBHOOK: "Webhook from {provider}",
    Source.BOUNCE: "Delivery report",
    Source.LEASE: "The worker never reported back",
}
_OUTCOMES: dict[str, str] = {
    Outcome.REFUSED: "refused",
    Outcome.UNKNOWN: "outcome unknown",
    Outcome.ACCEPTED: "accepted",
    Outcome.FAILED: "failed",
    Outcome.DELIVERED: "delivered",
    Outcome.BOUNCED: "bounced",
    Outcome.COMPLAINED: "reported as spam",
    Outcome.NO_NEWS: "no news",
}
_NEXT: dict[str, str] = {
    Queue.SEND: "Due to be sent.",
    Queue.RETRY: "Next attempt.",
    Queue.POLL: "Next check.",
}


@dataclass(frozen=True, slots=True)
class Entry:
    at: datetime
    kind: str  # event, attempt, observation, decision, action or next
    text: str
    private: str = field(default="", repr=False)  # raw text that may quote an address


def timeline_of(intent: Intent) -> list[Entry]:
    return timelines_of([intent])[0]


def timelines_of(intents: Sequence[Intent]) -> list[list[Entry]]:
    """For intents of one database, in a fixed number of queries."""
    if not intents:
        return []
    attempts, observations = _records(Attempt, intents), _records(Observation, intents)
    actions = _records(AuditEntry, intents)
    timelines = []
    for intent in intents:
        past = [
            *_attempts(intent, attempts[intent.pk]),
            *_observations(observations[intent.pk]),
            *_decision(intent),
            *map(_action, actions[intent.pk]),
        ]
        timelines.append([_origin(intent), *sorted(past, key=lambda entry: entry.at), *_next(intent)])
    return timelines


def _records(model: type[Record], intents: Sequence[Intent]) -> dict[int | None, list[Record]]:
    by_intent: dict[int | None, list[Record]] = defaultdict(list)
    ids = [intent.pk for intent in intents]
    for record in model._default_manager.using(intents[0]._state.db).filter(intent_id__in=ids):
        by_intent[record.intent_id].append(record)
    return by_intent


def _origin(intent: Intent) -> Entry:
    what = f"Sent again in place of intent {intent.previous_id}" if intent.previous_id else "Recorded"
    batch = f", in batch {intent.batch}" if intent.batch else ""
    template = f"{intent.type} v{intent.version}"
    text = f"{what}: event {intent.event_key} for {intent.recipient_id}, as {template}{batch}."
    return Entry(intent.created_at, "event", text)


def _attempts(intent: Intent, attempts: list[Attempt]) -> Iterator[Entry]:
    previous = None
    for attempt in sorted(attempts, key=lambda attempt: attempt.number):
        submission = (attempt.provider, attempt.submission, attempt.payload_hash)
        repeat = ", with the same key and bytes" if submission == previous else ""
        previous = submission
        yield Entry(
            attempt.opened_at,
            "attempt",
            f"Attempt {attempt.number} to {attempt.provider}: v{intent.version} in {attempt.locale}{repeat}. "
            f"Allowed by: {attempt.rule.replace('_', ' ')}.",
        )


def _observations(observations: list[Observation]) -> Iterator[Entry]:
    named = {""}
    for seen in sorted(observations, key=lambda seen: seen.observed_at):
        still_pending = seen.source == Source.POLL and seen.outcome == Outcome.ACCEPTED
        text = f"{_SOURCES[seen.source].format(provider=seen.provider)}: "
        text += "still pending" if still_pending else _OUTCOMES[seen.outcome]
        text += "" if seen.cause in (Cause.NONE, Cause.UNFAMILIAR) else f", because {why(seen.cause)}"
        codes = [] if seen.status.lower() in ("", seen.outcome) else [seen.status]
        codes += [] if seen.provider_id in named else [f"id {seen.provider_id}"]
        named.add(seen.provider_id)
        text += f" ({', '.join(codes)})." if codes else "."
        yield Entry(seen.observed_at, "observation", text, seen.detail)


def _decision(intent: Intent) -> Iterator[Entry]:
    if intent.finished_at and (intent.state in {*NEVER_SENT, State.UNCONFIRMED} or not intent.attempts):
        yield Entry(intent.finished_at, "decision", f"{intent.state.capitalize()}: {why(intent.reason)}.")


def _action(entry: AuditEntry) -> Entry:
    text = f"{entry.action.replace('_', ' ').capitalize()} by {entry.actor}."
    return Entry(entry.at, "action", text, entry.reason)


def _next(intent: Intent) -> Iterator[Entry]:
    if intent.due_at and intent.queue in _NEXT and intent.state != State.SENDING:
        yield Entry(intent.due_at, "next", _NEXT[intent.queue])
