"""Emails a second, draining a backlog into the simulator's Resend API.

It is timed as `send` is. post_office sends through Anymail.
"""

from collections.abc import Iterator
from itertools import product

from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import Contender, OursOverHttp, PostOfficeWithAnymail
from benchmarks.harness.table import Table
from benchmarks.send import race

SIZE = 10_000

# By latency in milliseconds. `--sweep` puts other settings for the rival to the test.
FIELDS = {
    0: (OursOverHttp(100), PostOfficeWithAnymail(2, 2, 4000), PostOfficeWithAnymail(4, 5, 4000)),
    100: (OursOverHttp(500), PostOfficeWithAnymail(2, 100, 4000), PostOfficeWithAnymail(4, 50, 4000)),
}


def sweep(latency: int) -> list[Contender]:
    connections = (100, 200, 500) if latency else (4, 20, 100)
    return [
        PostOfficeWithAnymail(count, total // count, 4000) for count, total in product((2, 4), connections)
    ]


def run(bench: Bench) -> Iterator[Table]:
    return race(bench, "resend", bench.options.size or SIZE, FIELDS, sweep)
