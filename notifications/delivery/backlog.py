"""The ids that a worker has been handed and has not begun."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from notifications.ledger.leases import Line


@dataclass(slots=True)
class _HandOut:
    ids: list[int]
    more: bool
    expires_at: float


class Backlog:
    """`add` and `size` may be used from any thread, and the rest only from the engine's."""

    def __init__(self, lease_seconds: float, ask_for_more: Callable[[], None]) -> None:
        self._lease_seconds, self._ask_for_more = lease_seconds, ask_for_more
        self._arrived: deque[tuple[Line, _HandOut]] = deque()
        self._lines: dict[Line, deque[_HandOut]] = {}
        self._counted = 0

    @property
    def size(self) -> int:
        """Roughly: those at the last count, and those that have come since."""
        return self._counted + sum(len(hand_out.ids) for _, hand_out in self._arrived.copy())

    def add(self, line: Line, ids: Sequence[int], more: bool) -> None:
        self._arrived.append((line, _HandOut(list(ids), more, time.monotonic() + self._lease_seconds)))

    def waiting(self) -> dict[Line, int]:
        """How many wait in each line: urgent lines first, and among them those that reconcile."""
        while self._arrived:
            line, hand_out = self._arrived.popleft()
            self._lines.setdefault(line, deque()).append(hand_out)
        now = time.monotonic()
        for hand_outs in self._lines.values():
            while hand_outs and hand_outs[0].expires_at < now:
                hand_outs.popleft()  # the dispatcher has taken these back
        lines = sorted(filter(self._lines.get, self._lines), key=lambda line: (not line.urgent, line.lane))
        counts = {line: sum(len(hand_out.ids) for hand_out in self._lines[line]) for line in lines}
        self._counted = sum(counts.values())
        return counts

    def take(self, line: Line, count: int) -> list[int]:
        hand_outs, taken = self._lines[line], list[int]()
        while hand_outs and (wanted := count - len(taken)):
            ids = hand_outs[0].ids
            taken += ids[:wanted]
            del ids[:wanted]
            if not ids and hand_outs.popleft().more:
                self._ask_for_more()
        return taken
