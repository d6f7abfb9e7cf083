"""The load: orders that commit or roll back, and webhooks that are dropped, repeated and reordered."""

import asyncio
import random
import threading
import time
from collections.abc import Callable
from functools import partial

from django.db import InterfaceError, OperationalError, connection, transaction
from django.utils import timezone

from benchmarks.chaos.rig import Rig
from benchmarks.harness import orders
from notifications.api import Notice, notify_many
from notifications.ledger.consents import NewConsent, record
from notifications.simulator.dialects.base import story_of
from notifications.simulator.site import post

STEP = 0.1  # seconds between batches of orders
ROLLED_BACK_FROM = 5_000_000
WEBHOOKS_KEPT, WEBHOOKS_REPEATED = 0.15, 0.4


def persist(write: Callable[[], object]) -> None:
    """As a shop does after a failed checkout: try again. The first try may well have committed."""
    while True:
        try:
            write()
        except (OperationalError, InterfaceError):
            connection.close()
            time.sleep(0.2)
        else:
            return


def give_consent(count: int) -> None:
    now = timezone.now()
    for start in range(0, count, 10_000):
        numbers = range(start, min(start + 10_000, count))
        record(
            "default",
            [
                NewConsent(f"seller:{n}", "sms", orders.phone(n), "transactional", "chaos", now)
                for n in numbers
            ],
            now,
        )


def place_orders(count: int, seconds: float) -> None:
    began, placed = time.monotonic(), 0
    while placed < count:
        due = min(count, placed + 500, int(count * (time.monotonic() - began) / seconds) + 1)
        persist(partial(_check_out, [_notice(number) for number in range(placed, due)], commit=True))
        persist(partial(_check_out, [_notice(ROLLED_BACK_FROM + placed)], commit=False))
        placed = due
        time.sleep(STEP)
    connection.close()


def _notice(number: int) -> Notice:
    notice = orders.notice(number)
    notice.to.phone = orders.phone(number)
    return notice


def _check_out(notices: list[Notice], *, commit: bool) -> None:
    with transaction.atomic():
        notify_many(notices)
        transaction.set_rollback(not commit)


def post_webhooks(rig: Rig, stop: threading.Event) -> None:
    dice = random.Random(rig.scenario.seed)
    urls = {
        name: url
        for name, account in rig.notifications["PROVIDERS"].items()
        if (url := account.get("WEBHOOK_URL"))
    }
    told = dict.fromkeys(urls, 0)
    while not stop.wait(1):
        webhooks = []
        for name, url in urls.items():
            messages = rig.simulator[name].received[told[name] :]
            told[name] += len(messages)
            kept = [message for message in messages if dice.random() < WEBHOOKS_KEPT]
            webhooks += [
                rig.simulator.dialect(name).receipt(one, news, url) for one in kept for news in story_of(one)
            ]
        webhooks += [webhook for webhook in webhooks if dice.random() < WEBHOOKS_REPEATED]
        dice.shuffle(webhooks)
        asyncio.run(post(webhooks))
