"""Choosing a provider for each line: the most preferred one that is healthy and not on hold."""

import time
from collections.abc import Mapping
from datetime import datetime

from notifications.conf import settings
from notifications.delivery.calls import Call
from notifications.delivery.gates import Gate
from notifications.evidence import Evidence
from notifications.ledger.health import read_health
from notifications.ledger.holds import holds_in_force
from notifications.ledger.leases import Line
from notifications.policy.holds import Scope
from notifications.providers.lanes import accounts_for
from notifications.states import Queue, Source

REFRESH_EVERY = 0.2  # seconds; bounds how long a pause or another worker's finding goes unseen
UNROUTED_BATCH = 500


class Router:
    def __init__(self, region: str, queue: Queue) -> None:
        self._region, self._queue, self._using = region, queue, settings().database_of(region)
        self.gates = {name: Gate(self._using, name, queue) for name in settings().providers_in(region)}
        self.holds: list[Scope] = []
        self._by_lane: dict[str, list[Gate]] = {}
        self._refresh_at = 0.0

    def grant(
        self, waiting: Mapping[Line, int], now: datetime
    ) -> list[tuple[Line, Gate | None, list[float]]]:
        """Turns for as much of each line as can start. A lane with no provider gets them without a gate."""
        is_active = waiting or any(gate.busy for gate in self.gates.values())
        if is_active and time.monotonic() >= self._refresh_at:
            self.refresh()
        grants: list[tuple[Line, Gate | None, list[float]]] = []
        promised = dict.fromkeys(self.gates.values(), 0)
        for line, wanted in waiting.items():
            gates = self._candidates(line.lane)
            if not gates:
                grants.append((line, None, [0.0] * min(wanted, UNROUTED_BATCH)))
            if self._queue is Queue.RETRY:
                # In a quiet shop no breaker trips, and every retry would otherwise be a probe.
                gates = [gate for gate in gates if not gate.breaker.is_suspect] or gates
            all_tripped = all(gate.breaker.health.tripped_at for gate in gates)
            for gate in gates:
                room = min(wanted, gate.slots - gate.busy - promised[gate])
                turns = gate.grant(room, line.urgent, now, last_resort=all_tripped)
                grants.append((line, gate, turns))
                promised[gate] += len(turns)
                wanted -= len(turns)
                if gate.takes_everything(now):
                    break
        return grants

    def note(self, call: Call, now: datetime) -> None:
        call.gate.note_movement()
        breaker, intent = call.gate.breaker, call.intent
        for evidence in [call.answer] if isinstance(call.answer, Evidence) else call.answer or ():
            if call.origin.source is Source.REPLY:
                breaker.note_reply(evidence, intent, call.began_at, now)
            else:
                breaker.note_lookup(evidence, intent.progress.opened_at or now, now)

    def share_findings(self, now: datetime) -> None:
        for gate in self.gates.values():
            gate.share_findings(now)

    def refresh(self) -> None:
        self.holds = holds_in_force(self._using)
        health = read_health(self._using, self.gates)
        for name, gate in self.gates.items():
            gate.breaker.health = health[name]
        self._by_lane.clear()
        self._refresh_at = time.monotonic() + REFRESH_EVERY

    def _candidates(self, lane: str) -> list[Gate]:
        if lane not in self._by_lane:
            gates = [self.gates[name] for name in accounts_for(self._region, lane)]
            # If every provider is on hold, the rows still pass through one, to be parked under its hold.
            self._by_lane[lane] = [gate for gate in gates if not self._is_held(gate)] or gates
        return self._by_lane[lane]

    def _is_held(self, gate: Gate) -> bool:
        return any(hold.covers_all(self._queue, gate.provider.channel, gate.name) for hold in self.holds)
