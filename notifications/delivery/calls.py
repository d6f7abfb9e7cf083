"""Provider calls, many at once on one event loop that outlives the Celery tasks."""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import uvloop

from notifications.delivery.gates import Gate
from notifications.evidence import Evidence
from notifications.ledger.outcomes import Change
from notifications.ledger.snapshots import Snapshot
from notifications.logs import log_defect
from notifications.policy.progress import Origin
from notifications.states import Cause, Outcome, Source

Answer = Evidence | list[Evidence]  # a search may find several candidates


@dataclass(slots=True, eq=False)
class Call:
    intent: Snapshot
    gate: Gate
    origin: Origin
    request: Callable[[Callable[[], bool]], Awaitable[Answer]]  # takes `still_ours`
    began_at: datetime
    opening: Change | None = None  # the attempt, to be committed first
    turn: float = 0.0
    ours_until: float = math.inf  # monotonic, and safely before the lease ends
    answer: Answer | None = None
    stale: bool = False  # the intent changed meanwhile, and must be read again

    def still_ours(self) -> bool:
        return time.monotonic() < self.ours_until

    def blame_adapter(self, error: BaseException) -> Evidence:
        """What stands in for the answer of an adapter that raised, or gave one that cannot be used."""
        log_defect("adapter.failed", error, intent=self.intent.progress.id, provider=self.gate.name)
        outcome = Outcome.UNKNOWN if self.origin.source is Source.REPLY else Outcome.NO_NEWS
        return Evidence(outcome, Cause.UNFAMILIAR, type(error).__name__)


class Caller:
    def __init__(self, wake: Callable[[], None], batch: int) -> None:
        """It calls `wake` when a batch of answers is ready, or the last call has ended."""
        self.answered: deque[Call] = deque()
        self._wake, self._batch = wake, batch
        self._tasks: set[asyncio.Task[None]] = set()
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(
            target=self._loop.run_forever, name="notifications.calls", daemon=True
        )
        self._thread.start()

    def begin(self, calls: Sequence[Call]) -> None:
        if calls:
            self._loop.call_soon_threadsafe(self._spawn, calls)

    def close(self, gates: Iterable[Gate]) -> None:
        for gate in gates:
            asyncio.run_coroutine_threadsafe(gate.provider.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _spawn(self, calls: Sequence[Call]) -> None:
        for call in calls:
            self._tasks.add(self._loop.create_task(self._make(call)))

    async def _make(self, call: Call) -> None:
        is_send = call.origin.source is Source.REPLY
        try:
            if call.turn:
                await asyncio.sleep(call.turn - time.monotonic())
            if call.gate.has_missed(call.turn):
                call.answer = Evidence(
                    Outcome.REFUSED if is_send else Outcome.NO_NEWS, Cause.TOO_LATE, "missed turn"
                )
            else:
                call.answer = await call.request(call.still_ours)
        except (Exception, asyncio.CancelledError) as error:  # we cancel no call, so a library did
            call.answer = call.blame_adapter(error)
        self.answered.append(call)
        self._tasks.discard(asyncio.current_task())
        if not self._tasks or len(self.answered) == self._batch:
            self._wake()
