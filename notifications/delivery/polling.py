"""Asking a provider what became of a message."""

from collections.abc import Iterable
from datetime import datetime

from notifications.delivery.calls import Call
from notifications.delivery.gates import Gate
from notifications.delivery.terms import terms_for
from notifications.evidence import Evidence
from notifications.ledger.outcomes import Change
from notifications.ledger.receipts import submissions_by_provider_id
from notifications.ledger.snapshots import Snapshot
from notifications.policy import transitions
from notifications.policy.progress import Origin
from notifications.states import Outcome, Source


def plan(intent: Snapshot, gate: Gate | None, now: datetime) -> Call | Change:
    progress, terms = intent.progress, terms_for(intent)
    if gate is None:
        return Change(transitions.stop_awaiting(progress, terms, now))
    if not terms.lookup or not progress.provider_id:
        return Change(transitions.await_receipt(progress, terms, now))
    origin = Origin(Source.POLL, gate.name, progress.submission)
    return Call(intent, gate, origin, lambda _: gate.provider.lookup(progress.provider_id), now)


def single_answer(using: str, call: Call, unrecorded: Iterable[Call]) -> Evidence:
    """A search by recipient and text also finds other intents' messages. Those prove nothing."""
    if isinstance(call.answer, Evidence):
        return call.answer
    candidates = call.answer or []
    known = {
        *submissions_by_provider_id(using, [candidate.provider_id for candidate in candidates]),
        *(
            (other.gate.name, other.answer.provider_id)
            for other in unrecorded
            if isinstance(other.answer, Evidence)
        ),
    }
    unclaimed = (
        candidate for candidate in candidates if (call.gate.name, candidate.provider_id) not in known
    )
    return next(unclaimed, Evidence(Outcome.NO_NEWS, status="not found"))
