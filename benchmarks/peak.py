"""The burst at rising rates, a minute each, until fewer than 99.9% are submitted within a second.

It also stops when the machine cannot place the orders that fast. `--size` is the seconds for each rate.
"""

from collections.abc import Iterator

from benchmarks.burst import RATE, burst
from benchmarks.harness.bench import Bench
from benchmarks.harness.table import Table

MULTIPLES = (3, 5, 6, 7, 8, 10, 15, 20)


def run(bench: Bench) -> Iterator[Table]:
    seconds, runs = bench.options.size or 60, {}
    for multiple in MULTIPLES:
        figures = burst(bench, multiple * RATE, seconds)
        runs[f"{multiple} times the burst"] = [figures]
        if (
            figures["over a second"] > figures["intents"] / 1000
            or figures["orders a second"] < 0.97 * multiple * RATE
        ):
            break
    yield Table(f"Orders at rising rates, {seconds} s each", runs)
