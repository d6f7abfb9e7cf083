"""One simulated account in a process of its own. Its count is the one that matters."""

import json
from collections import Counter
from typing import Any, Self
from urllib.request import ProxyHandler, build_opener

from benchmarks.harness.bench import Bench, InvalidRun
from config.embedded.process import LOOPBACK, free_port, is_listening

_open_directly = build_opener(ProxyHandler({})).open


class Receiver:
    def __init__(self, bench: Bench, latency_ms: int, kind: str = "smtp") -> None:
        self._kind, self.port, self._control_port = kind, free_port(), free_port()
        options = (f"--control-port={self._control_port}", f"--latency={latency_ms / 1000}")
        self.child = bench.python("-m", "notifications.simulator", f"{kind}:{self.port}", *options)
        self.child.wait_until(lambda: is_listening(self._control_port))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.stop()

    def count(self) -> int:
        return self.stats()["accepted"]

    def stats(self) -> dict[str, Any]:
        return self._ask("stats")[self._kind]

    def received(self) -> list[dict[str, Any]]:
        return self._ask(f"accounts/{self._kind}/received")

    def require_exactly(self, addresses: list[str]) -> None:
        wanted = Counter(addresses)
        received = Counter(message["destination"] for message in self.received())
        if received != wanted:
            lost, extra = (wanted - received).total(), (received - wanted).total()
            raise InvalidRun(f"{lost} emails were lost and {extra} repeated.")

    def _ask(self, path: str) -> Any:
        with _open_directly(f"http://{LOOPBACK}:{self._control_port}/{path}", timeout=60) as response:
            return json.load(response)
