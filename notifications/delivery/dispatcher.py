"""The relay: hands due rows to their queues, about a second's work at a time, and recovers lost ones."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import filterfalse

from django.utils import timezone

from notifications.conf import settings
from notifications.delivery.background import Background
from notifications.delivery.fronts import Fronts
from notifications.delivery.recording import record_abandoned
from notifications.exceptions import BrokerUnavailable
from notifications.ledger import leases
from notifications.ledger.health import record_heartbeat
from notifications.ledger.holds import holds_in_force
from notifications.ledger.leases import Claim, Line
from notifications.logs import log_event
from notifications.policy import pacing
from notifications.policy.holds import Scope
from notifications.policy.progress import pinned_provider
from notifications.providers import build_provider
from notifications.providers.lanes import accounts_for, channel_of
from notifications.states import BEAT, Channel, Queue

# Takes a line, some ids, and whether more are waiting behind them. With no ids it is a canary.
Publish = Callable[[Line, Sequence[int], bool], None]

SMALLEST_WINDOW, LARGEST_WINDOW = 100, 8000
SMALLEST_MESSAGE, LARGEST_MESSAGE = 10, 500
# A hand-out this old is presumed lost and stops filling the window. So after a flushed Redis or a
# killed worker, new work does not wait for the old leases to run out.
PRESUMED_LOST_AFTER = timedelta(seconds=3)
STALLED_AFTER = timedelta(seconds=1.8)
SWEEP_EVERY = 0.9
CANARY_EVERY = 10.0
FRESH_LINES = [Line(Queue.SEND, channel, urgent) for urgent in (True, False) for channel in Channel]


@dataclass(slots=True)
class Window:
    """How many rows one line may have handed out: as many as its workers lately began in a second."""

    floor: float
    pace: float = 0.0
    outstanding: int = 0
    measured_at: float = 0.0
    stalled: bool = False

    def room(self, outstanding: int, stalled: bool) -> int:
        now = time.monotonic()
        elapsed = max(now - self.measured_at, 0.001)
        # Rows that stalled may have left the count by age, which is no sign of speed.
        begun = 0 if self.stalled else max(self.outstanding - outstanding, 0)
        self.pace += (begun / elapsed - self.pace) * (1 - math.exp(-elapsed / 0.4))
        self.outstanding, self.measured_at, self.stalled = outstanding, now, stalled
        size = math.ceil(min(max(self.pace, self.floor), LARGEST_WINDOW))
        # Topping up a nearly full window would cost a statement and a message for every few rows.
        return size - outstanding if outstanding <= size * 0.6 else 0


def _window_floor(name: str, queue: Queue) -> float:
    """Rows beyond what that account can begin would outlive their leases, and cost the relay twice."""
    account = settings().providers[name]
    quota = account.rate or math.inf
    if queue is Queue.POLL and (can := build_provider(name).capabilities).lookup:
        quota = pacing.lookup_rate(account, can.lookup_rate)
    slots = account.concurrency if queue is Queue.SEND else pacing.slots(account.concurrency, queue, 1)
    return min(2 * quota, max(4 * slots, SMALLEST_WINDOW))


class Dispatcher(Background):
    def __init__(self, region: str, publish: Publish) -> None:
        super().__init__(region, Queue.RELAY)
        self._publish = publish
        self._windows: dict[Line, Window] = {}
        self._fronts = Fronts(self.using)
        self._holds: list[Scope] = []
        self._ticked = False
        self._next_recovery = self._next_holds = self._next_canary = 0.0

    def tick(self) -> None:
        self._ticked = True
        self.wake()

    def step(self) -> float | None:
        if self.stopping:
            return None
        now = timezone.now()
        if self._ticked:
            record_heartbeat(self.using, BEAT, now)
            self._ticked = False
        if time.monotonic() >= self._next_recovery:
            self._recover(now)
        if time.monotonic() >= self._next_holds:
            self._follow_holds()
        if not (rest := self._fronts.rest_left()):
            self._fronts.look(now)
        try:
            self.hand_out(now)
            self._send_canaries()
        except BrokerUnavailable as error:
            log_event(logging.WARNING, "broker.unavailable", region=self.region, error=error)
        return rest or None  # what woke us may lie before the fronts that we know

    def sweep(self, now: datetime) -> None:
        """All that `step` does only now and then, at once."""
        self._recover(now)
        self._follow_holds()
        self._fronts.look(now)

    def hand_out(self, now: datetime) -> int:
        leased_until = now + settings().lease
        outstanding = leases.outstanding(
            self.using, leased_until - min(PRESUMED_LOST_AFTER, settings().lease)
        )
        claims = {}
        for line in filterfalse(self._is_paused, dict.fromkeys(FRESH_LINES + self._fronts.due(now))):
            count, earliest = outstanding.get(line, (0, leased_until))
            if (room := self._window(line).room(count, stalled=leased_until - earliest > STALLED_AFTER)) > 0:
                claims[line] = Claim(room, self._fronts.since(line))
        handed = leases.hand_out(self.using, claims, now, leased_until) if claims else {}
        try:
            for line in filter(handed.get, claims):
                self._window(line).outstanding += len(handed[line])
                self._publish_evenly(line, handed[line], more=len(handed[line]) == claims[line].room)
        except BrokerUnavailable:
            leases.take_back(self.using, [intent_id for ids in handed.values() for intent_id in ids])
            raise
        return sum(map(len, handed.values()))

    def _recover(self, now: datetime) -> None:
        """No lease that is yet to be granted can end before those that there are, so it waits for them."""
        first = leases.first_to_expire(self.using) or now + settings().lease
        # Set first, so that a recovery which keeps failing does not stop the hand-outs.
        wait = min(first - now, settings().lease).total_seconds()
        self._next_recovery = time.monotonic() + max(wait, SWEEP_EVERY)
        if first < now:
            leases.take_back_expired(self.using, now)
            record_abandoned(self.using, leases.abandoned_attempts(self.using, now), now)

    def _follow_holds(self) -> None:
        self._holds = holds_in_force(self.using)
        self._next_holds = time.monotonic() + SWEEP_EVERY
        leases.unpark_released(self.using)

    def _is_paused(self, line: Line) -> bool:
        return any(
            hold.covers_all(line.queue, channel_of(self.region, line.lane), pinned_provider(line.lane) or "")
            for hold in self._holds
        )

    def _publish_evenly(self, line: Line, ids: list[int], *, more: bool) -> None:
        """Workers take messages in turn, so each gets a share."""
        workers = settings().send_workers if line.queue == Queue.SEND else 1
        rounds = math.ceil(len(ids) / (workers * LARGEST_MESSAGE))
        size = max(math.ceil(len(ids) / (workers * rounds)), SMALLEST_MESSAGE)
        for start in range(0, len(ids), size):
            self._publish(line, ids[start : start + size], more)

    def _window(self, line: Line) -> Window:
        if line not in self._windows:
            names = accounts_for(self.region, line.lane) if line.queue != Queue.MAINTENANCE else ()
            floors = (_window_floor(name, Queue(line.queue)) for name in names)
            self._windows[line] = Window(floor=max(floors, default=SMALLEST_WINDOW))
        return self._windows[line]

    def _send_canaries(self) -> None:
        if self._next_canary <= time.monotonic():
            self._next_canary = time.monotonic() + CANARY_EVERY
            self.answer_canary()
            for queue in (Queue.SEND, Queue.RETRY, Queue.POLL):
                self._publish(Line(queue, "", False), (), False)
