"""An intent's story, told from its records."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from notifications.models import Attempt, AuditEntry, Intent, Observation
from notifications.reports.wording import why
from notifications.states import NEVER_SENT, Outcome, Queue, Source, State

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
    past = sorted(
        [*_attempts(intent), *_observations(intent), *_decision(intent), *_actions(intent)],
        key=lambda e: e.at,
    )
    if intent.due_at and intent.queue in _NEXT and intent.state != State.SENDING:
        past.append(Entry(intent.due_at, "next", _NEXT[intent.queue]))
    return [_origin(intent), *past]


def _origin(intent: Intent) -> Entry:
    what = f"Sent again in place of intent {intent.previous_id}" if intent.previous_id else "Recorded"
    batch = f", in batch {intent.batch}" if intent.batch else ""
    template = f"{intent.type} v{intent.version}"
    text = f"{what}: event {intent.event_key} for {intent.recipient_id}, as {template}{batch}."
    return Entry(intent.created_at, "event", text)


def _attempts(intent: Intent) -> Iterator[Entry]:
    previous = None
    for attempt in Attempt.objects.using(intent._state.db).filter(intent_id=intent.pk).order_by("number"):
        submission = (attempt.provider, attempt.submission, attempt.payload_hash)
        repeat = ", with the same key and bytes" if submission == previous else ""
        previous = submission
        yield Entry(
            attempt.opened_at,
            "attempt",
            f"Attempt {attempt.number} to {attempt.provider}: v{intent.version} in {attempt.locale}{repeat}. "
            f"Allowed by: {attempt.rule.replace('_', ' ')}.",
        )


def _observations(intent: Intent) -> Iterator[Entry]:
    for seen in Observation.objects.using(intent._state.db).filter(intent_id=intent.pk):
        still_pending = seen.source == Source.POLL and seen.outcome == Outcome.ACCEPTED
        text = f"{_SOURCES[seen.source].format(provider=seen.provider)}: "
        text += "still pending" if still_pending else _OUTCOMES[seen.outcome]
        text += f", because {why(seen.cause)}" if seen.cause else ""
        codes = ", ".join(filter(None, [seen.status, seen.provider_id and f"id {seen.provider_id}"]))
        yield Entry(seen.observed_at, "observation", text + (f" ({codes})." if codes else "."), seen.detail)


def _decision(intent: Intent) -> Iterator[Entry]:
    if intent.finished_at and (intent.state in {*NEVER_SENT, State.UNCONFIRMED} or not intent.attempts):
        yield Entry(intent.finished_at, "decision", f"{intent.state.capitalize()}: {why(intent.reason)}.")


def _actions(intent: Intent) -> Iterator[Entry]:
    for entry in AuditEntry.objects.using(intent._state.db).filter(intent_id=intent.pk):
        yield Entry(
            entry.at,
            "action",
            f"{entry.action.replace('_', ' ').capitalize()} by {entry.actor}.",
            entry.reason,
        )
