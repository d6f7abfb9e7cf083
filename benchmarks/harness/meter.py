"""Wall time, CPU time and memory of the processes that take part in a run."""

import re
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import psutil

from benchmarks.harness.bench import InvalidRun
from benchmarks.harness.table import Figures
from config.embedded.process import Child

# How `notifications run` announces the two busy kinds of worker.
ANNOUNCEMENT = re.compile(r"^started (send|relay) .* pid (\d+)$", re.MULTILINE)


def cpu_seconds(kinds: Mapping[str, Sequence[Child]]) -> Counter[str]:
    """So far, by kind, with that of descendants living and ended. Our senders and relay count apart."""
    seconds: Counter[str] = Counter()
    for kind, children in kinds.items():
        for child in children:
            roles = {int(pid): role for role, pid in ANNOUNCEMENT.findall(child.log.read_text())}
            for process in child.family():
                with suppress(psutil.NoSuchProcess):
                    seconds[roles.get(process.pid, kind)] += sum(process.cpu_times()[:4])
    return seconds


def wait_until_idle(children: Sequence[Child], timeout: float = 120) -> None:
    """Until they have used next to no CPU for a second, which means that all have finished starting."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        before = cpu_seconds({"": children}).total()
        time.sleep(1)
        if cpu_seconds({"": children}).total() - before < 0.15:
            return
    raise InvalidRun("The workers never came to rest before the run.")


class Meter:
    """Starts its clock when created. `others` are the servers, which count for CPU but not for memory."""

    def __init__(self, workers: Sequence[Child], others: Mapping[str, Sequence[Child]]) -> None:
        self._workers = workers
        self._kinds = {"workers": workers, **others}
        self._cpu_before = cpu_seconds(self._kinds)
        self._largest = 0
        self._started = self._sampled = time.monotonic()

    def wait_for(self, done: Callable[[], bool], timeout: float) -> None:
        while not done():
            for worker in self._workers:
                if not worker.running or time.monotonic() > self._started + timeout:
                    raise InvalidRun(f"A contender did not finish. Its last output:\n{worker.last_output()}")
            if time.monotonic() > self._sampled + 1:
                self._sample_memory()
            time.sleep(0.02)

    def finish(self, items: int) -> Figures:
        elapsed = time.monotonic() - self._started
        used = cpu_seconds(self._kinds)
        used.subtract(self._cpu_before)
        self._sample_memory()
        cpu = {f"CPU s: {kind}": seconds for kind, seconds in used.items()}
        return {"a second": items / elapsed, "largest RSS, MB": self._largest / 1e6, **cpu}

    def _sample_memory(self) -> None:
        self._sampled = time.monotonic()
        for process in (process for worker in self._workers for process in worker.family()):
            with suppress(psutil.NoSuchProcess):
                self._largest = max(self._largest, process.memory_info().rss)
