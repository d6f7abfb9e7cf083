"""The state machine. Each function takes an intent's progress and returns the next one."""

from datetime import datetime

from msgspec.structs import replace

from notifications.evidence import Evidence
from notifications.policy import backoff, classifier
from notifications.policy.progress import Origin, Progress, Terms, pinned_lane
from notifications.states import NEVER_SENT, Cause, Outcome, Queue, Reason, Source, State

_ARRIVED = (Outcome.DELIVERED, Outcome.COMPLAINED)


def advance(progress: Progress, evidence: Evidence, origin: Origin, terms: Terms, now: datetime) -> Progress:
    """Apply a send reply, poll, search, webhook or bounce. Receipts give one result in any order."""
    if origin.submission != progress.submission or origin.provider != progress.provider:
        # That submission was written off before this one began. Only its arrival still matters.
        if evidence.outcome not in _ARRIVED:
            return progress
        progress = replace(progress, possible_duplicate=True)
    if rank := classifier.rank(evidence):
        progress = _take_receipt(progress, evidence, rank, terms, now)
    elif origin.attempt and origin.attempt == progress.attempts:
        return _take_reply(progress, evidence, terms, now)

    if origin.source is Source.POLL and progress.state is State.SUBMITTED:
        return await_receipt(replace(progress, checks=progress.checks + 1), terms, now)
    if origin.source is Source.SEARCH and progress.state is State.UNKNOWN:
        return look_again(progress, now)
    return progress


def next_submission(progress: Progress) -> int:
    """The reference changes only after a provider accepted the old one and then failed it."""
    return progress.submission + bool(progress.rank)


def open_attempt(
    progress: Progress, provider: str, payload_hash: str, terms: Terms, now: datetime, leased_until: datetime
) -> Progress:
    if progress.doubted_attempt:
        # Flagged before the call, so that a crash cannot hide it. A key makes the repeat harmless.
        progress = replace(progress, possible_duplicate=progress.possible_duplicate or not terms.key_window)
    else:
        progress = replace(
            progress,
            submission=next_submission(progress),
            rank=0,
            provider=provider,
            provider_id="",
            opened_at=now,
            payload_hash=payload_hash,
        )
    return replace(
        progress,
        state=State.SENDING,
        reason="",
        note="",
        leased_until=leased_until,
        attempts=progress.attempts + 1,
        spent=progress.spent + 1,
        checks=0,
        budget_from=progress.budget_from or now,
    )


def _take_receipt(progress: Progress, evidence: Evidence, rank: int, terms: Terms, now: datetime) -> Progress:
    learns_id = evidence.provider_id and not progress.provider_id
    if rank <= progress.rank and not learns_id:
        return progress
    is_news = rank > progress.rank
    progress = replace(
        progress,
        rank=max(rank, progress.rank),
        provider_id=evidence.provider_id if learns_id else progress.provider_id,
        doubted_attempt=0,
        submitted_at=progress.submitted_at or now,
    )
    if not is_news:
        return await_receipt(progress, terms, now) if progress.state is State.SUBMITTED else progress
    if evidence.outcome is Outcome.ACCEPTED:
        return await_receipt(replace(progress, checks=0), terms, now)
    if evidence.outcome in _ARRIVED:
        reason = Reason.COMPLAINT if evidence.outcome is Outcome.COMPLAINED else ""
        return finish(progress, State.DELIVERED, reason, terms, now)
    # After a resend the other copy may yet arrive, so a third is never sent.
    may_retry = evidence.outcome is Outcome.FAILED and not progress.possible_duplicate
    if may_retry and evidence.cause in classifier.RETRYABLE:
        was_stopped = progress.state in NEVER_SENT or progress.reason == Reason.QUARANTINED
        return progress if was_stopped else _retry(progress, evidence, terms, now)
    if evidence.outcome is Outcome.BOUNCED and evidence.cause in (Cause.NONE, Cause.UNFAMILIAR):
        return finish(progress, State.FAILED, Reason.BOUNCED, terms, now)
    return finish(progress, State.FAILED, evidence.cause or Cause.UNFAMILIAR, terms, now)


def _take_reply(progress: Progress, evidence: Evidence, terms: Terms, now: datetime) -> Progress:
    """The latest attempt was refused, or nobody knows how it ended."""
    refused = evidence.outcome is Outcome.REFUSED
    if refused and progress.state is State.UNKNOWN and progress.doubted_attempt == progress.attempts:
        progress = replace(progress, doubted_attempt=0)  # a late reply settles its own attempt
    elif progress.state is not State.SENDING:
        return progress

    if not refused:
        progress = replace(progress, doubted_attempt=progress.doubted_attempt or progress.attempts)
        if evidence.cause is Cause.KEY_CONFLICT:
            return to_review(progress, Reason.PAYLOAD_CHANGED)
        return _retry(progress, evidence, terms, now)

    if progress.doubted_attempt and not terms.key_window:
        progress = replace(progress, possible_duplicate=False)  # the one resend did not happen
    if evidence.cause in classifier.SPENDS_NO_ATTEMPT:
        progress = replace(progress, spent=progress.spent - 1)
    if evidence.cause in classifier.RETRYABLE:
        return _retry(progress, evidence, terms, now)
    return give_up(progress, State.FAILED, evidence.cause or Cause.UNFAMILIAR, terms, now)


def _retry(progress: Progress, evidence: Evidence, terms: Terms, now: datetime) -> Progress:
    due_at = now + backoff.delay_after(evidence, progress, terms)
    if progress.doubted_attempt:
        # Its budget is checked before a repeat, because searching and waiting cost none.
        lane = pinned_lane(progress.provider)
        return _schedule(progress, State.UNKNOWN, evidence.cause, Queue.RETRY, lane, due_at)
    if spent := spent_budget(progress, terms, due_at):
        return to_review(progress, spent, f"last refusal: {evidence.cause}")
    return _schedule(progress, State.RETRYING, evidence.cause, Queue.RETRY, terms.channel, due_at)


def spent_budget(progress: Progress, terms: Terms, at: datetime) -> Reason | None:
    if progress.spent >= terms.retry.attempts:
        return Reason.ATTEMPTS_SPENT
    if progress.budget_from and at - progress.budget_from > terms.retry.retry_for:
        return Reason.TOO_OLD
    return None


def await_receipt(progress: Progress, terms: Terms, now: datetime) -> Progress:
    if not terms.lookup and not terms.webhooks:
        return finish(progress, State.SUBMITTED, "", terms, now)
    due_at = (progress.opened_at or now) + terms.await_receipt_for
    if now >= due_at:
        return stop_awaiting(progress, terms, now)
    if terms.lookup and progress.provider_id:
        due_at = min(due_at, now + backoff.poll_delay(progress, terms))
    return _schedule(progress, State.SUBMITTED, "", Queue.POLL, pinned_lane(progress.provider), due_at)


def stop_awaiting(progress: Progress, terms: Terms, now: datetime) -> Progress:
    return finish(progress, State.UNCONFIRMED, Reason.NO_RECEIPT, terms, now)


def postpone(progress: Progress, until: datetime, reason: str | None = None) -> Progress:
    """Hand the work back untouched. This spends no attempt."""
    state = State.PENDING if progress.state is State.QUEUED else progress.state
    reason = progress.reason if reason is None else reason
    return _schedule(progress, state, reason, progress.queue, progress.lane, until)


def look_again(progress: Progress, now: datetime, reason: str | None = None) -> Progress:
    progress = replace(progress, checks=progress.checks + 1)
    return postpone(progress, now + backoff.check_delay(progress), reason)


def park(progress: Progress, hold_id: int, now: datetime) -> Progress:
    return replace(postpone(progress, progress.due_at or now), held_by=hold_id)


def give_up(progress: Progress, state: State, reason: str, terms: Terms, now: datetime) -> Progress:
    """End unsent work. If the provider may have it, "not sent" would be a lie, so a person decides."""
    if progress.doubted_attempt:
        return to_review(progress, Reason.UNSETTLED, f"not repeated: {reason}")
    return (
        to_review(progress, reason) if state is State.REVIEW else finish(progress, state, reason, terms, now)
    )


def close_unsettled(progress: Progress, terms: Terms, now: datetime) -> Progress:
    """A person has stopped waiting to learn what happened. Late evidence still applies."""
    return finish(replace(progress, doubted_attempt=0), State.UNCONFIRMED, Reason.UNSETTLED, terms, now)


def to_review(progress: Progress, reason: str, note: str = "") -> Progress:
    return replace(_schedule(progress, State.REVIEW, reason, "", "", None), note=note)


def finish(progress: Progress, state: State, reason: str, terms: Terms, now: datetime) -> Progress:
    if terms.follow_up:
        return _schedule(progress, state, reason, Queue.MAINTENANCE, terms.channel, now, finished_at=now)
    return _schedule(progress, state, reason, "", "", None, finished_at=now)


def followed_up(progress: Progress) -> Progress:
    return replace(progress, queue="", lane="", due_at=None, leased_until=None)


def replay(progress: Progress, terms: Terms, now: datetime) -> Progress:
    """A fresh budget for work that no provider has accepted. It goes behind fresh sends."""
    progress = replace(progress, spent=0, checks=0, budget_from=None, note="")
    if progress.doubted_attempt:
        return _schedule(
            progress, State.UNKNOWN, Reason.REPLAYED, Queue.RETRY, pinned_lane(progress.provider), now
        )
    return _schedule(progress, State.RETRYING, Reason.REPLAYED, Queue.RETRY, terms.channel, now)


def _schedule(
    progress: Progress,
    state: State,
    reason: str,
    queue: str,
    lane: str,
    due_at: datetime | None,
    finished_at: datetime | None = None,
) -> Progress:
    return replace(
        progress,
        state=state,
        reason=reason,
        queue=queue,
        lane=lane,
        due_at=due_at,
        leased_until=None,
        held_by=None,
        finished_at=finished_at or (progress.finished_at if queue == Queue.MAINTENANCE else None),
    )
