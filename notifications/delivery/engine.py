"""The worker of the send, retry and poll queues.

Each step records what has finished and opens attempts for exactly the free slots, in one statement.
So a crash leaves at most one slot-count of unknown outcomes, and no transaction spans a provider call.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from django.db import DataError, IntegrityError
from django.utils import timezone
from msgspec.structs import replace

from notifications.conf import settings
from notifications.delivery import polling, sending
from notifications.delivery.background import Background
from notifications.delivery.backlog import Backlog
from notifications.delivery.calls import Call, Caller
from notifications.delivery.gates import Gate
from notifications.delivery.recording import log_change, observe
from notifications.delivery.routing import Router
from notifications.ledger import leases, outcomes
from notifications.ledger.leases import Line
from notifications.ledger.outcomes import Change
from notifications.ledger.snapshots import Sendable, Snapshot, load_sendables, load_snapshots
from notifications.ledger.sql import DATABASE_DOWN
from notifications.logs import log_defect
from notifications.policy import transitions
from notifications.policy.holds import hold_on
from notifications.states import Queue, Reason, State

LINGER = 0.015  # how long finished calls may wait for others to share their statement
# Enough rows to spread a statement's fixed cost. More would leave free slots idle while they are rendered.
BATCH = 64
_BAD_VALUE = (AttributeError, TypeError, ValueError)
_UNWRITABLE = (DataError, IntegrityError, *_BAD_VALUE)


class Taken(NamedTuple):
    line: Line
    gate: Gate | None
    turn: float


class Engine(Background):
    def __init__(self, region: str, queue: Queue, ask_for_more: Callable[[], None]) -> None:
        super().__init__(region, queue)
        self._queue, self._lease = queue, settings().lease
        self._router = Router(region, queue)
        self._backlog = Backlog(self._lease.total_seconds(), ask_for_more)
        self._caller = Caller(self.wake, BATCH)
        self._calls: dict[int, Call] = {}  # begun and not yet recorded, by intent
        self._unrecorded: list[Call] = []
        self._refused: set[int] = set()  # by the database, in this step
        self._renew_at = 0.0

    def offer(self, line: Line, ids: Sequence[int], more: bool) -> None:
        self._backlog.add(line, ids, more)
        self.wake()

    @property
    def backlog_size(self) -> int:
        return self._backlog.size

    @property
    def has_calls(self) -> bool:
        return bool(self._calls)

    def refresh(self) -> None:
        self._router.refresh()

    def step(self) -> float | None:
        now, began = timezone.now(), time.monotonic()
        changes = self._collect_answers(now)
        self._router.share_findings(now)
        taken = self._take(now)
        decided, calls = self._prepare(taken, now)
        starts = decided + [(call.intent, call.opening) for call in calls if call.opening]

        written = self._write(changes + starts)

        self._begin([call for call in calls if not call.opening or call.intent.progress.id in written], began)
        self._forget_recorded(written)
        self._renew_leases(now, began)
        for intent_id in {change.progress.id for _, change in starts} - written - self._refused:
            self._backlog.add(taken[intent_id].line, [intent_id], more=False)  # lost a race: read it again
        self._refused.clear()
        if not self._calls and not self._backlog.waiting():
            return None
        return 0 if len(taken) >= BATCH else max(began + LINGER - time.monotonic(), 0)

    def close(self) -> None:
        self._caller.close(self._router.gates.values())

    def _collect_answers(self, now: datetime) -> list[tuple[Snapshot, Change]]:
        while self._caller.answered:
            call = self._caller.answered.popleft()
            call.gate.busy -= 1
            self._unrecorded.append(call)
            try:
                self._router.note(call, now)
            except _BAD_VALUE as error:
                call.answer = call.blame_adapter(error)
        if stale := [call.intent.progress.id for call in self._unrecorded if call.stale]:
            for intent in load_snapshots(self.using, stale):
                self._calls[intent.progress.id].intent = intent
        changes = []
        for call in self._unrecorded:
            try:
                call.answer = evidence = polling.single_answer(self.using, call, self._unrecorded)
                change = observe(call.intent, [(evidence, call.origin)], now)
            except _BAD_VALUE as error:
                call.answer = evidence = call.blame_adapter(error)
                change = observe(call.intent, [(evidence, call.origin)], now)
            changes.append((call.intent, change))
        return changes

    def _take(self, now: datetime) -> dict[int, Taken]:
        """The ids that have a slot and a turn now, each with its gate."""
        taken: dict[int, Taken] = {}
        waiting = self._backlog.waiting()
        if self.stopping:
            if ids := [
                intent_id for line, count in waiting.items() for intent_id in self._backlog.take(line, count)
            ]:
                leases.take_back(self.using, ids)
            return taken
        wanted = {line: min(count, BATCH) for line, count in waiting.items()}
        for line, gate, turns in self._router.grant(wanted, now):
            for intent_id, turn in zip(self._backlog.take(line, len(turns)), turns, strict=True):
                if intent_id not in self._calls:
                    taken[intent_id] = Taken(line, gate, turn)
        return taken

    def _prepare(
        self, taken: dict[int, Taken], now: datetime
    ) -> tuple[list[tuple[Snapshot, Change]], list[Call]]:
        """What can be decided without a provider, and the calls to make for the rest."""
        decided, calls = [], []
        for intent in self._load(taken, now) if taken else ():
            progress = intent.progress
            line, gate, turn = taken[progress.id]
            # A message may be late or repeated, so the row has the last word on whose work this is.
            if not progress.leased_until or progress.state is State.SENDING:
                continue
            if progress.queue != line.queue or progress.lane != line.lane:
                continue
            plan = self._plan(intent, gate, now)
            if isinstance(plan, Call):
                plan.turn = plan.turn or turn
                calls.append(plan)
            else:
                decided.append((intent, plan))
        over_cap = sending.over_sms_caps(self.using, calls, now)
        decided += [(call.intent, change) for call, change in over_cap.items()]
        return decided, [call for call in calls if call not in over_cap]

    def _load(self, ids: dict[int, Taken], now: datetime) -> Sequence[Snapshot]:
        return (
            load_snapshots(self.using, ids)
            if self._queue is Queue.POLL
            else load_sendables(self.using, ids, now)
        )

    def _plan(self, intent: Snapshot, gate: Gate | None, now: datetime) -> Call | Change:
        if hold_id := hold_on(intent, self._router.holds, self._queue, gate.name if gate else ""):
            return Change(transitions.park(intent.progress, hold_id, now))
        try:
            if isinstance(intent, Sendable):
                return sending.plan(intent, gate, self.region, now)
            return polling.plan(intent, gate, now)
        except DATABASE_DOWN:
            raise
        except Exception as error:
            log_defect("intent.unplannable", error, intent=intent.progress.id, type=intent.type)
            return Change(transitions.to_review(intent.progress, Reason.RENDER_ERROR, type(error).__name__))

    def _write(self, changes: list[tuple[Snapshot, Change]]) -> set[int]:
        try:
            written = outcomes.write(self.using, [change for _, change in changes])
        except _UNWRITABLE as error:
            if len(changes) > 1:
                return {intent_id for pair in changes for intent_id in self._write([pair])}
            self._set_aside(changes[0][0], error)
            return set()
        for intent, change in changes:
            if change.progress.id in written:
                log_change(intent, change)
        return written

    def _set_aside(self, intent: Snapshot, error: Exception) -> None:
        """Its change is refused for good. Unless it can be put in review, its lease will run out."""
        progress = intent.progress
        log_defect("intent.unwritable", error, intent=progress.id)
        self._refused.add(progress.id)
        if progress.id in self._calls:
            self._forget_recorded({progress.id})
        elif self._queue is not Queue.POLL:
            review = transitions.to_review(progress, Reason.RENDER_ERROR, type(error).__name__)
            with suppress(*_UNWRITABLE):
                outcomes.write(self.using, [Change(review)])

    def _begin(self, calls: list[Call], began: float) -> None:
        ours_until = self._ours_until(began)
        for call in calls:
            if call.opening:
                opened = call.opening.progress
                call.intent.progress, call.ours_until = (
                    replace(opened, revision=opened.revision + 1),
                    ours_until,
                )
            call.gate.busy += 1
            self._calls[call.intent.progress.id] = call
        self._caller.begin(calls)

    def _forget_recorded(self, written: set[int]) -> None:
        """An answer that lost a race is applied again to the newer row. The call is never repeated."""
        unrecorded = []
        for call in self._unrecorded:
            if call.intent.progress.id in written:
                del self._calls[call.intent.progress.id]
            else:
                call.stale = True
                unrecorded.append(call)
        self._unrecorded = unrecorded

    def _renew_leases(self, now: datetime, began: float) -> None:
        third = self._lease.total_seconds() / 3
        if began < self._renew_at:
            return
        ageing = {
            intent_id: call.origin.attempt
            for intent_id, call in self._calls.items()
            if call.ours_until < began + third
        }
        for intent_id in leases.renew(self.using, ageing, now + self._lease) if ageing else ():
            self._calls[intent_id].ours_until = self._ours_until(began)
        self._renew_at = began + third / 4

    def _ours_until(self, leased_at: float) -> float:
        """The last third of a lease is left for the request to arrive, and for clocks that disagree."""
        return leased_at + self._lease.total_seconds() * 2 / 3
