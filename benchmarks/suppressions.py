"""Importing a long suppression list, and what it then costs each send.

The import is the real command in a process of its own, timed from its start. A tenth of the list goes first,
to show whether memory grows with the file.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import psutil
from django.db import connection

from benchmarks import send
from benchmarks.harness.bench import Bench, InvalidRun
from benchmarks.harness.table import Figures, Table
from notifications.models import Suppression

SIZE = 1_000_000


def run(bench: Bench) -> Iterator[Table]:
    size = bench.options.size or SIZE
    emails, ours = min(size, send.SIZE), send.FIELDS[0][0]
    imports = Table("Importing suppressions", {})

    def drain(rows: int) -> Figures:
        if rows:
            imports.runs.setdefault(f"{rows:,} rows", []).append(import_list(bench, rows))
        return send.drain(bench, ours, emails, 0)

    yield bench.compare(
        f"Draining {emails:,} emails after an import",
        {f"{rows:,} suppressions": partial(drain, rows) for rows in (0, size // 10, size)},
    )
    yield imports


def import_list(bench: Bench, rows: int) -> Figures:
    path = bench.logs / "bounces.csv"
    with path.open("w") as file:
        file.write("address,code,error,created_at\n")
        file.writelines(
            f"gone{n}@example.org,550,No such mailbox,2024-02-01T09:30:00Z\n" for n in range(rows)
        )
    command = ("manage.py", "notifications", "suppressions", "import", str(path))
    started, largest = time.monotonic(), 0
    with bench.python(*command, DJANGO_SETTINGS_MODULE="config.settings") as child:
        while child.running:
            with suppress(psutil.NoSuchProcess):
                largest = max([largest, *(process.memory_info().rss for process in child.family())])
            time.sleep(0.1)
        seconds = time.monotonic() - started
        if Suppression.objects.count() != rows:
            raise InvalidRun(f"The import lost rows. Its last output:\n{child.last_output()}")
    with connection.cursor() as cursor:
        # Otherwise the sends would be timed against the import's own aftermath.
        cursor.execute("VACUUM notifications_suppression")
        cursor.execute("CHECKPOINT")
    return {"rows a second": rows / seconds, "seconds": seconds, "largest RSS, MB": largest / 1e6}
