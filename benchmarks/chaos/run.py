"""One run: load and faults together, then calm until the work ends, then the verdict."""

import heapq
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.db.models import F
from django.utils import timezone

from benchmarks.chaos import shop
from benchmarks.chaos.faults import Fault, Steps, deal
from benchmarks.chaos.rig import Rig
from benchmarks.chaos.verdict import judge
from notifications.models import Intent

GIVE_UP_AFTER = 90  # seconds without progress, beyond a lease


def play(rig: Rig) -> list[str]:
    """The promises that were broken."""
    scenario, stop = rig.scenario, threading.Event()
    dice, orders = random.Random(scenario.seed), scenario.intents // 2
    faults = deal(dice, scenario.faults)
    shop.give_consent(orders)
    with ThreadPoolExecutor() as threads:
        webhooks = threads.submit(shop.post_webhooks, rig, stop)
        try:
            placing = threads.submit(shop.place_orders, orders, scenario.seconds)
            _inflict(rig, faults)
            placing.result()
            _wait_for_the_end(scenario.lease)
        finally:
            stop.set()
        webhooks.result()
    return judge(rig, orders, faults)


def _inflict(rig: Rig, faults: list[Fault]) -> None:
    """Starts one every gap, or the next in line if what it needs is still in use."""
    began, waiting = time.monotonic(), list(enumerate(faults))
    running: list[tuple[float, int, str, Steps]] = []
    next_start = rig.scenario.gap / 2
    while waiting or running:
        now = time.monotonic() - began
        in_use = {needs for _, _, needs, _ in running}
        if now >= next_start and (free := [pair for pair in waiting if pair[1].needs not in in_use]):
            number, fault = free[0]
            waiting.remove(free[0])
            print(f"{now:6.1f} s  {fault.name}", flush=True)
            dice = random.Random(f"{rig.scenario.seed}:{number}")
            heapq.heappush(running, (now, number, fault.needs, fault.steps(rig, dice)))
            next_start += rig.scenario.gap
        while running and running[0][0] <= now:
            _, number, needs, steps = heapq.heappop(running)
            if (pause := next(steps, None)) is not None:
                heapq.heappush(running, (time.monotonic() - began + pause, number, needs, steps))
        time.sleep(0.02)


def _wait_for_the_end(lease: float) -> None:
    connection.close()
    unfinished, left, moved_at = Intent.objects.filter(due_at__isnull=False), None, time.monotonic()
    while time.monotonic() < moved_at + lease + GIVE_UP_AFTER:
        if not (now_left := unfinished.count()):
            return
        if now_left != left:
            left, moved_at = now_left, time.monotonic()
        # Backoff may be minutes by now, so its clock is put forward. Leases run out in their own time.
        backing_off = unfinished.filter(leased_until=None, due_at__gt=timezone.now()).exclude(queue="poll")
        shop.persist(lambda rows=backing_off: rows.update(due_at=timezone.now(), revision=F("revision") + 1))
        time.sleep(1)
