"""The real relay, send, retry and poll code, run in the calling thread with no broker."""

import time
from collections.abc import Sequence

from django.utils import timezone

from notifications.delivery.dispatcher import Dispatcher
from notifications.delivery.engine import Engine
from notifications.delivery.followups import follow_up
from notifications.delivery.receipts import apply_stored
from notifications.ledger.leases import Line
from notifications.states import Queue


class Pipeline:
    """Being in the test's thread, it sees the rows of the test's own transaction."""

    def __init__(self, region: str) -> None:
        self.dispatcher = Dispatcher(region, self._deliver)
        self.engines = {
            queue: Engine(region, queue, ask_for_more=lambda: None)
            for queue in (Queue.SEND, Queue.RETRY, Queue.POLL)
        }

    def drain(self, patience: float = 5.0) -> None:
        """Do all that is due. It returns early if no provider lets anything start for `patience` seconds."""
        while True:
            now = timezone.now()
            while apply_stored(self.dispatcher.using, now):
                pass
            self.dispatcher.sweep(now)
            handed_out = self.dispatcher.hand_out(now)
            for engine in self.engines.values():
                engine.refresh()
                if not self._finish(engine, patience):
                    return
            if not handed_out:
                return

    def close(self) -> None:
        for engine in self.engines.values():
            engine.close()

    def _finish(self, engine: Engine, patience: float) -> bool:
        give_up_at = time.monotonic() + patience
        while engine.step() is not None:
            if engine.has_calls:
                give_up_at = time.monotonic() + patience
            elif time.monotonic() > give_up_at:
                return False
            time.sleep(0.001)
        return True

    def _deliver(self, line: Line, ids: Sequence[int], more: bool) -> None:
        if line.queue == Queue.MAINTENANCE:
            follow_up(self.dispatcher.using, ids, timezone.now())
        else:
            self.engines[Queue(line.queue)].offer(line, ids, more)
