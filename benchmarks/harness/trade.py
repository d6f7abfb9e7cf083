"""Orders saved one by one through the marketplace's own hook, with an email and an SMS each."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing import get_context

from django.db import DEFAULT_DB_ALIAS, connections
from django.utils import timezone

from benchmarks.harness import orders
from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import OursOverHttp
from benchmarks.harness.meter import wait_until_idle
from benchmarks.harness.receiver import Receiver
from config.embedded.process import Child
from marketplace_stub.models import Listing, Order, Seller
from notifications.ledger import consents

SELLERS = 5000
LATENCY_MS = 100
CONCURRENCY = 200
WEB_PROCESSES = 3
UNCAPPED = {"DAILY_CAP": 10_000_000, "DAILY_CAP_PER_RECIPIENT": 10_000}


@contextmanager
def workers_and_providers(
    bench: Bench, *, at_rest: bool = True
) -> Iterator[tuple[Child, dict[str, Receiver]]]:
    """Resend and Twilio, both polled on the default schedule."""
    with ExitStack() as stack:
        receivers = {
            kind: stack.enter_context(Receiver(bench, LATENCY_MS, kind)) for kind in ("resend", "twilio")
        }
        accounts = {
            kind: OursOverHttp(CONCURRENCY, kind).provider(receiver.port)
            for kind, receiver in receivers.items()
        }
        setting = json.dumps({"PROVIDERS": accounts, "SMS": UNCAPPED})
        command = ("manage.py", "notifications", "run")
        workers = bench.python(*command, NOTIFICATIONS_JSON=setting, DJANGO_SETTINGS_MODULE="config.settings")
        stack.enter_context(workers)
        wait_until_idle([workers]) if at_rest else time.sleep(5)
        yield workers, receivers


def open_shop() -> None:
    sellers = Seller.objects.bulk_create(
        Seller(name="Ann", email=orders.address(number), phone=orders.phone(number))
        for number in range(SELLERS)
    )
    Listing.objects.bulk_create(
        Listing(seller=seller, title="Harbour at dusk", price=49) for seller in sellers
    )
    now = timezone.now()
    given = [
        consents.NewConsent(f"seller:{one.pk}", "sms", one.phone, "transactional", "shop", now)
        for one in sellers
    ]
    consents.record(DEFAULT_DB_ALIAS, given, now)


def place_orders(rate: float, seconds: float) -> dict[str, float]:
    """At an even pace, from several processes. Returns the time at which each event committed."""
    connections.close_all()
    place = partial(_place_share, int(rate * seconds), rate, time.time() + 1.5)
    with ProcessPoolExecutor(WEB_PROCESSES, mp_context=get_context("fork")) as web:
        return {event: at for share in web.map(place, range(WEB_PROCESSES)) for event, at in share.items()}


def _place_share(total: int, rate: float, begins_at: float, first: int) -> dict[str, float]:
    listings, committed = list(Listing.objects.select_related("seller")), {}
    for number in range(first, total, WEB_PROCESSES):
        time.sleep(max(begins_at + number / rate - time.time(), 0))
        order = Order.objects.create(listing=listings[number % len(listings)])
        committed[order.event] = time.time()
    return committed
