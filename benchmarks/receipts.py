"""How fast we learn what became of messages, beside how fast we send them; and how well a quota is used.

A receipt counts once its intent is delivered in the ledger. Webhooks go through gunicorn and the example
project's whole middleware. They are signed before the clock starts, and posted from this process.
"""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from django.db import DEFAULT_DB_ALIAS, transaction
from django.db.models import F
from django.utils import timezone

from benchmarks.harness.bench import Bench, InvalidRun
from benchmarks.harness.contenders import OursOverHttp
from benchmarks.harness.meter import Meter, wait_until_idle
from benchmarks.harness.receiver import Receiver
from benchmarks.harness.table import Figures, Table
from benchmarks.send import drain
from config.embedded.process import LOOPBACK, Child, free_port, is_listening
from notifications.ledger.tallies import totals
from notifications.models import Intent
from notifications.simulator.dialects.base import Dialect, News, Webhook
from notifications.simulator.record import Received
from notifications.simulator.site import post
from notifications.states import State

SIZE = 10_000
SENDGRID_BATCH = 500
QUOTA, QUOTA_SIZE = 50, 1000


def run(bench: Bench) -> Iterator[Table]:
    size = bench.options.size or SIZE
    yield bench.compare(
        f"Sending {size:,} emails over HTTP, and learning that they were delivered",
        {
            "sends": partial(drain, bench, OursOverHttp(100), size, 0, "resend"),
            "polls, with the cap lifted": partial(polls, bench, size),
            "webhooks, one receipt each (Resend)": partial(webhooks, bench, size, "resend", 1),
            f"webhooks, {SENDGRID_BATCH} receipts each (SendGrid)": partial(
                webhooks, bench, size, "sendgrid", SENDGRID_BATCH
            ),
        },
    )
    yield bench.compare(
        f"Four workers against a quota of {QUOTA} a second",
        {"quota": partial(quota, bench, min(size, QUOTA_SIZE))},
    )


@contextmanager
def submitted(bench: Bench, ours: OursOverHttp, size: int) -> Iterator[tuple[Receiver, list[Child]]]:
    """Running workers, and a provider that has accepted that many emails."""
    with Receiver(bench, 0, ours.kind) as receiver, ExitStack() as stack:
        workers = [stack.enter_context(child) for child in ours.start(bench, receiver.port)]
        wait_until_idle(workers)
        with transaction.atomic():
            ours.enqueue(range(size))
        Meter(workers, {}).wait_for(lambda: in_state(State.SUBMITTED) == size, 120 + size / 20)
        yield receiver, workers


def in_state(state: State) -> int:
    return totals(DEFAULT_DB_ALIAS, ["state"], state=state).get((state,), 0)


def time_until_delivered(
    size: int, workers: list[Child], others: dict[str, list[Child]], begin: Callable[[], None]
) -> Figures:
    wait_until_idle([child for children in (workers, *others.values()) for child in children])
    meter = Meter(workers, others)
    begin()
    meter.wait_for(lambda: in_state(State.DELIVERED) == size, 120 + size / 20)
    return meter.finish(size)


def polls(bench: Bench, size: int) -> Figures:
    def make_due() -> None:
        Intent.objects.update(due_at=timezone.now(), revision=F("revision") + 1)

    ours = OursOverHttp(500, account={"LOOKUP_RATE": 100_000}, settings={"POLL_INTERVALS": [3600]})
    with submitted(bench, ours, size) as (receiver, workers):
        others = {"PostgreSQL": [bench.postgres.child], "provider": [receiver.child]}
        return time_until_delivered(size, workers, others, make_due)


def webhooks(bench: Bench, size: int, kind: str, batch: int) -> Figures:
    port = free_port()
    url = f"http://{LOOPBACK}:{port}/notifications/webhooks/{kind}/"
    ours = OursOverHttp(100, kind, account={"WEBHOOK_URL": url})
    with submitted(bench, ours, size) as (receiver, workers):
        command = ("-m", "gunicorn", "config.wsgi", f"--bind={LOOPBACK}:{port}", "--workers=2")
        with bench.python(*command, SECRET_KEY=secrets.token_hex(), **ours.environment(receiver.port)) as web:
            web.wait_until(lambda: is_listening(port))
            dialect = ours.dialect(receiver.port)
            post_all([dialect.sign([], str(number), url) for number in range(20)])  # loads the application
            signed = receipts_for(receiver, dialect, url, batch)
            others = {"PostgreSQL": [bench.postgres.child], "gunicorn": [web]}
            return time_until_delivered(size, workers, others, partial(post_all, signed))


def receipts_for(receiver: Receiver, dialect: Dialect, url: str, batch: int) -> list[Webhook]:
    messages = [Received(provider="", **shown) for shown in receiver.received()]
    if batch == 1:
        return [dialect.receipt(message, News.DELIVERED, url) for message in messages]
    events = [event for message in messages for event in dialect.event(message, News.DELIVERED)]
    return [dialect.sign(events[start : start + batch], "", url) for start in range(0, len(events), batch)]


def post_all(signed: list[Webhook]) -> None:
    if (statuses := asyncio.run(post(signed)))[200] != len(signed):
        raise InvalidRun(f"Some webhooks were refused. By status: {dict(statuses)}")


def quota(bench: Bench, size: int) -> Figures:
    ours = OursOverHttp(100, account={"RATE": QUOTA}, settings={"SEND_WORKERS": 4, "POLL_INTERVALS": [3600]})
    with submitted(bench, ours, size) as (receiver, _):
        stats = receiver.stats()
    rate = (size - 1) / (stats["last_arrival"] - stats["first_arrival"])
    return {
        "a second": rate,
        "% of the quota": 100 * rate / QUOTA,
        "most in any one second": stats["peak_per_second"],
    }
