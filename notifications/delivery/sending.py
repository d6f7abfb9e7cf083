"""The send sequence, for fresh sends and retries alike: reconcile, permit, render, open the attempt."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from hashlib import sha256

from msgspec.structs import replace

from notifications.conf import settings
from notifications.delivery import followups
from notifications.delivery.calls import Call
from notifications.delivery.composing import compose
from notifications.delivery.gates import Gate
from notifications.delivery.terms import terms_for
from notifications.exceptions import RenderError, VersionUnavailable
from notifications.ledger.caps import take_sms_allowance
from notifications.ledger.outcomes import Change, NewAttempt
from notifications.ledger.snapshots import Sendable
from notifications.policy import reconciliation, transitions
from notifications.policy.permission import Decision, permit
from notifications.policy.progress import Origin
from notifications.states import Channel, Reason, Source, State

# About half an hour: long enough for a rolling deploy to bring a worker that has the version.
CHECKS_FOR_A_VERSION = 40


def plan(intent: Sendable, gate: Gate | None, region: str, now: datetime) -> Call | Change:
    try:
        return _plan(intent, gate, region, now)
    except RenderError as error:
        return Change(transitions.to_review(intent.progress, Reason.RENDER_ERROR, str(error)))
    except VersionUnavailable as error:
        if intent.progress.checks >= CHECKS_FOR_A_VERSION:
            return Change(transitions.to_review(intent.progress, Reason.VERSION_UNAVAILABLE, str(error)))
        return Change(transitions.look_again(intent.progress, now, Reason.VERSION_UNAVAILABLE))


def _plan(intent: Sendable, gate: Gate | None, region: str, now: datetime) -> Call | Change:
    progress, terms = intent.progress, terms_for(intent, gate.name if gate else "")
    if gate and progress.doubted_attempt and reconciliation.awaits_evidence(progress, terms, now):
        return _search(intent, gate, now) if terms.search else Change(transitions.look_again(progress, now))

    decision = _obstacle(intent, region, now) or permit(intent, settings(), now)
    if decision.not_before:
        return Change(transitions.postpone(progress, decision.not_before, decision.rule))
    if decision.refuse_as:
        return Change(transitions.give_up(progress, decision.refuse_as, decision.rule, terms, now))
    if gate is None:
        return Change(transitions.give_up(progress, State.SKIPPED, Reason.NO_PROVIDER, terms, now))

    submission = transitions.next_submission(progress)
    message = compose(intent, submission)
    payload = gate.provider.build(message)
    payload_hash = sha256(payload).hexdigest()[:32]
    if progress.doubted_attempt and (
        reason := reconciliation.obstacle_to_repeat(progress, terms, payload_hash, now)
    ):
        return Change(transitions.to_review(progress, reason))

    opened = transitions.open_attempt(progress, gate.name, payload_hash, terms, now, now + settings().lease)
    attempt = NewAttempt(
        opened.id, opened.attempts, submission, gate.name, decision.rule, message.locale, payload_hash, now
    )
    origin = Origin(Source.REPLY, gate.name, submission, opened.attempts)
    return Call(
        intent, gate, origin, partial(gate.provider.send, message, payload), now, Change(opened, attempt)
    )


def over_sms_caps(using: str, calls: Sequence[Call], now: datetime) -> dict[Call, Change]:
    """The planned calls that the daily caps rule out, each with what happens instead."""
    texts = {
        call.intent.progress.id: call
        for call in calls
        if call.intent.channel == Channel.SMS and call.opening and not call.intent.progress.attempts
    }
    if not texts:
        return {}
    caps = settings().sms
    allowed = take_sms_allowance(using, list(texts), now.date(), caps.daily_cap_per_recipient, caps.daily_cap)
    return {
        call: Change(transitions.to_review(call.intent.progress, Reason.SMS_CAP))
        for intent_id, call in texts.items()
        if intent_id not in allowed
    }


def _obstacle(intent: Sendable, region: str, now: datetime) -> Decision | None:
    """What rules out this message, whoever its recipient is."""
    if intent.erased_at or intent.context is None:
        return Decision(Reason.ERASED, State.CANCELLED)
    if not settings().belongs_to(intent.region, region):
        return Decision(Reason.WRONG_REGION, State.REVIEW)
    if intent.expires_at and intent.expires_at <= now:
        return Decision(Reason.EXPIRED, State.EXPIRED)
    if followups.is_needless_fallback(intent, region):
        return Decision(Reason.FALLBACK_NOT_NEEDED, State.SKIPPED)
    return None


def _search(intent: Sendable, gate: Gate, now: datetime) -> Call | Change:
    progress = intent.progress
    turns = [] if intent.context is None else gate.grant_lookups(1)
    if not turns:
        # This was no search, so it must not count as the first one.
        waited = transitions.look_again(progress, now)
        return Change(waited if intent.context is None else replace(waited, checks=progress.checks))
    message, since = compose(intent, progress.submission), progress.opened_at or now
    origin = Origin(Source.SEARCH, gate.name, progress.submission)
    return Call(intent, gate, origin, lambda _: gate.provider.search(message, since), now, turn=turns[0])
