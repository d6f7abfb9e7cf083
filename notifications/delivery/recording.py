"""Turning evidence into a change: the observation, and the state that follows from it."""

import logging
from collections.abc import Collection, Iterable
from datetime import datetime

from django.db import DataError, IntegrityError

from notifications.conf import settings
from notifications.delivery.terms import terms_for
from notifications.evidence import Evidence
from notifications.ledger.outcomes import Change, add_observation, amend, storable
from notifications.ledger.snapshots import Snapshot
from notifications.logs import log_defect, log_event
from notifications.policy import transitions
from notifications.policy.progress import Origin
from notifications.states import Cause, Outcome, Source, State

_NEEDS_ATTENTION = (State.REVIEW, State.UNKNOWN)


def observe(intent: Snapshot, news: Iterable[tuple[Evidence, Origin]], now: datetime) -> Change:
    change, terms = Change(intent.progress), terms_for(intent)
    for evidence, origin in news:
        add_observation(change, intent, storable(evidence), origin, now)
        change.progress = transitions.advance(change.progress, evidence, origin, terms, now)
    finished_at = change.progress.finished_at
    if finished_at and now - finished_at > settings().retention.raw_payloads - settings().lease:
        for observation in change.observations:
            observation.detail = ""  # retention has already passed this intent, and will not come back
    return change


def record_abandoned(using: str, ids: Collection[int], now: datetime) -> None:
    """An open attempt whose lease ran out may have reached the provider: it is unknown, not a retry."""

    def abandon(intent: Snapshot) -> Change | None:
        progress = intent.progress
        if progress.state is not State.SENDING or (progress.leased_until and progress.leased_until >= now):
            return None
        origin = Origin(Source.LEASE, progress.provider, progress.submission, progress.attempts)
        change = observe(intent, [(Evidence(Outcome.UNKNOWN, status="lease expired"), origin)], now)
        log_change(intent, change)
        return change

    try:
        if ids:
            amend(using, ids, abandon)
    except (DataError, IntegrityError) as error:
        if len(ids) == 1:
            log_defect("intent.unwritable", error, intent=min(ids))
        else:  # a row that the database refuses must not keep the others from recovery
            for intent_id in ids:
                record_abandoned(using, [intent_id], now)


def log_change(intent: Snapshot, change: Change) -> None:
    progress = change.progress
    if progress.state is not intent.progress.state:
        is_ours_to_fix = progress.state in _NEEDS_ATTENTION or progress.reason == Cause.REJECTED
        log_event(
            logging.WARNING if is_ours_to_fix else logging.INFO,
            f"intent.{progress.state}",
            intent=progress.id,
            event=intent.event_key,
            batch=intent.batch,
            type=intent.type,
            version=intent.version,
            channel=intent.channel,
            attempt=progress.attempts,
            provider=progress.provider,
            provider_id=progress.provider_id,
            reason=progress.reason,
        )
