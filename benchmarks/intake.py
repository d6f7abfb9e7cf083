"""Notifications taken in a second, from the call to its commit, in bulk and one at a time.

post_office is measured both ways that it offers: storing a finished email, and storing a template's context.
We are measured with an email-only type, and with the order alert, which also records its skipped SMS.
Nobody's time includes rendering, or building the arguments.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from django.db import transaction
from post_office import mail
from post_office.models import Email, EmailTemplate

from benchmarks.harness import orders
from benchmarks.harness.bench import Bench, InvalidRun
from benchmarks.harness.contenders import written_for_post_office
from benchmarks.harness.table import Figures, Table
from notifications.api import Notice, notify, notify_many
from notifications.conf import EXAMPLE_SENDER
from notifications.models import Intent
from notifications.states import State

BULK_SIZES = (1000, 20_000)
SINGLE_CALLS = 1000
WARM_UP = 20


def run(bench: Bench) -> Iterator[Table]:
    for size in [bench.options.size] if bench.options.size else BULK_SIZES:
        yield _compare(bench, f"Taking in {size:,} with one call", size, notify_many, mail.send_many)
    size = bench.options.size or SINGLE_CALLS
    yield _compare(bench, f"Taking in {size:,}, each in its own transaction", size, _notify_each, _send_each)


def _compare(bench: Bench, title: str, size: int, ours: Callable, theirs: Callable) -> Table:
    pending = Intent.objects.filter(channel="email", state=State.PENDING).count
    return bench.compare(
        title,
        {
            "notifications, one intent each": partial(_time, size, _welcomes, ours, pending),
            "notifications, two intents each": partial(_time, size, _notices, ours, pending),
            "post_office, finished emails": partial(_time, size, _finished, theirs, Email.objects.count),
            "post_office, render_on_delivery": partial(_time, size, _deferred, theirs, Email.objects.count),
        },
    )


def _time(size: int, make: Callable[[range], list], take_in: Callable, stored: Callable[[], int]) -> Figures:
    items = make(range(WARM_UP + size))
    take_in(items[:WARM_UP])
    time.sleep(0.5)  # The first commit starts a thread, which is a cost of start-up.
    started, cpu_before = time.perf_counter(), time.process_time()
    take_in(items[WARM_UP:])
    elapsed, cpu = time.perf_counter() - started, time.process_time() - cpu_before
    if stored() != len(items):
        raise InvalidRun(f"{len(items)} were handed in, but {stored()} are waiting.")
    return {"a second": size / elapsed, "µs each": elapsed / size * 1e6, "of which Python": cpu / size * 1e6}


def _notices(numbers: range) -> list[Notice]:
    return [orders.notice(number) for number in numbers]


def _welcomes(numbers: range) -> list[Notice]:
    return [
        Notice("seller_welcome", event=f"signup:{number}", to=notice.to, context=notice.context)
        for number, notice in enumerate(_notices(numbers))
    ]


def _finished(numbers: range) -> list[dict[str, Any]]:
    return [written_for_post_office(number) for number in numbers]


def _deferred(numbers: range) -> list[dict[str, Any]]:
    subject, text, html = orders.written("{{ order_id }}")
    template = EmailTemplate.objects.create(
        name="new_order", subject=subject, content=text, html_content=html
    )
    shared = {"sender": EXAMPLE_SENDER, "template": template, "render_on_delivery": True}
    return [
        {
            "recipients": [orders.address(number)],
            "context": orders.context(number) | {"total": "49.00"},
            **shared,
        }
        for number in numbers
    ]


def _notify_each(notices: list[Notice]) -> None:
    for notice in notices:
        with transaction.atomic():
            notify(notice.type, event=notice.event, to=notice.to, context=notice.context)


def _send_each(emails: list[dict[str, Any]]) -> None:
    for email in emails:
        with transaction.atomic():
            mail.send(**email)
