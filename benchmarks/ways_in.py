"""Notifications taken in a second through each way in, up to the commit, with peak memory.

Each run has a fresh process, warmed with a few items; for HTTP that is one gunicorn worker with one client.
Nobody's time includes starting it, or building the arguments, bodies or file. Python and the backend make one
call with everything, so their memory includes the caller's list.
"""

import csv
import io
import json
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import psutil
from django.core.mail import EmailMultiAlternatives, get_connection
from django.core.management import call_command

from benchmarks.harness import orders
from benchmarks.harness.bench import Bench, InvalidRun
from benchmarks.harness.table import Figures, Table
from config.embedded.process import LOOPBACK, Child, free_port, is_listening
from notifications.api import notify_many
from notifications.conf import EXAMPLE_SENDER
from notifications.http.api.shapes import MAX_ITEMS
from notifications.ledger.audit import Staff
from notifications.models import Intent
from notifications.operations.tokens import create_token
from notifications.states import State

SIZES = (1, 1000, 100_000)
WARM_UP = 20
IN_CHILD = (
    "import django, sys; django.setup(); from benchmarks.ways_in import take_in; take_in(*sys.argv[1:])"
)


def run(bench: Bench) -> Iterator[Table]:
    for size in [bench.options.size] if bench.options.size else SIZES:
        ways = {name: partial(_in_a_process, bench, name, size) for name in WAYS}
        yield bench.compare(f"Taking in {size:,}", ways | {"HTTP": partial(_through_http, bench, size)})


def _notify_many(numbers: range, path: Path) -> Callable[[], object]:
    return partial(notify_many, [orders.notice(number) for number in numbers])


def _backend(numbers: range, path: Path) -> Callable[[], object]:
    emails = []
    for number in numbers:
        subject, text, html = orders.written(number)
        emails.append(EmailMultiAlternatives(subject, text, EXAMPLE_SENDER, [orders.address(number)]))
        emails[-1].attach_alternative(html, "text/html")
    return partial(get_connection("notifications.mail.EmailBackend").send_messages, emails)


def _csv(numbers: range, path: Path) -> Callable[[], object]:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["type", "event", "recipient_id", "email", "name", *orders.context(0)])
        for notice in map(orders.notice, numbers):
            to = notice.to
            writer.writerow([notice.type, notice.event, to.id, to.email, to.name, *notice.context.values()])
    return _send_file(path)


def _json_lines(numbers: range, path: Path) -> Callable[[], object]:
    with path.open("w") as file:
        file.writelines(f"{_item(number)}\n" for number in numbers)
    return _send_file(path)


def _send_file(path: Path) -> Callable[[], object]:
    return partial(call_command, "notifications", "send", str(path), stdout=io.StringIO())


def _item(number: int) -> str:
    notice = orders.notice(number)
    to = {"id": notice.to.id, "email": notice.to.email, "name": notice.to.name}
    return json.dumps(
        {"type": notice.type, "event": notice.event, "to": to, "context": notice.context}, default=str
    )


WAYS = {"notify_many": _notify_many, "email backend": _backend, "CSV": _csv, "JSON Lines": _json_lines}


def take_in(way: str, size: str, folder: str) -> None:
    """Runs in the child, and leaves the seconds that it took in a file."""
    seconds = _time_after_warming(partial(WAYS[way], path=Path(folder, "rows")), int(size))
    Path(folder, "seconds").write_text(str(seconds))


def _time_after_warming(prepare: Callable[[range], Callable[[], object]], size: int) -> float:
    prepare(range(size, size + WARM_UP))()
    time.sleep(0.5)  # The first commit starts a thread, which is a cost of start-up.
    take = prepare(range(size))
    started = time.perf_counter()
    take()
    return time.perf_counter() - started


def _in_a_process(bench: Bench, way: str, size: int) -> Figures:
    with bench.python("-c", IN_CHILD, way, str(size), str(bench.logs)) as child:
        peak = _peak_memory(child, lambda: not child.running)
        if child.process.returncode:
            raise InvalidRun(f"{way} failed:\n{child.last_output()}")
    return _figures(size, float((bench.logs / "seconds").read_text()), peak)


def _through_http(bench: Bench, size: int) -> Figures:
    _, secret = create_token("default", Staff("benchmark", "benchmark"), "benchmark", ["send"])
    port = free_port()
    headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}

    def post(bodies: list[bytes]) -> None:
        for body in bodies:
            with closing(HTTPConnection(LOOPBACK, port)) as connection:
                connection.request("POST", "/notifications/api/v1/batches", body, headers)
                connection.getresponse().read()

    def prepare(numbers: range) -> Callable[[], object]:
        groups = [numbers[start : start + MAX_ITEMS] for start in range(0, len(numbers), MAX_ITEMS)]
        return partial(post, [f'{{"items": [{",".join(map(_item, group))}]}}'.encode() for group in groups])

    gunicorn = ("-m", "gunicorn", "config.wsgi", "--bind", f"{LOOPBACK}:{port}", "--no-control-socket")
    with bench.python(*gunicorn, HTTP_API=1, SECRET_KEY=secrets.token_hex()) as server:
        server.wait_until(lambda: is_listening(port))
        with ThreadPoolExecutor(1) as client:
            seconds = client.submit(_time_after_warming, prepare, size)
            peak = _peak_memory(server, seconds.done)
    return _figures(size, seconds.result(), peak)


def _peak_memory(child: Child, done: Callable[[], bool]) -> int:
    peak = 0
    while not done():
        with suppress(psutil.NoSuchProcess):
            peak = max([peak, *(process.memory_info().rss for process in child.family())])
        time.sleep(0.1)
    return peak


def _figures(size: int, seconds: float, peak: int) -> Figures:
    if (waiting := Intent.objects.filter(channel="email", state=State.PENDING).count()) != size + WARM_UP:
        raise InvalidRun(f"{size + WARM_UP} were handed in, but {waiting} are waiting.")
    return {"a second": size / seconds, "ms in all": seconds * 1000, "peak RSS, MB": peak / 1e6}
