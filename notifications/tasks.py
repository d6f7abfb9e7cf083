"""The Celery tasks. Each passes ids or a wake-up to this process's workers and returns nothing."""

import time
from functools import cache, partial
from typing import Any, TypeVar

from celery import shared_task, signals

from notifications import queues
from notifications.chores import CHORES
from notifications.delivery.background import Background
from notifications.delivery.dispatcher import Dispatcher
from notifications.delivery.engine import Engine
from notifications.delivery.maintenance import FollowUps, Housekeeper
from notifications.ledger.leases import Line
from notifications.states import Queue

PAUSE_PER_ID, LONGEST_PAUSE = 0.00001, 0.04  # seconds

_running: list[Background] = []
BackgroundT = TypeVar("BackgroundT", bound=Background)


@shared_task(name=queues.RELAY_TASK, ignore_result=True)
def relay(region: str, from_beat: bool = False) -> None:
    if from_beat:
        _dispatcher(region).tick()
    else:
        _dispatcher(region).wake()


@shared_task(name=queues.WORK_TASK, ignore_result=True)
def work(region: str, queue: str, lane: str, urgent: bool, ids: list[int], more: bool) -> None:
    if queue == Queue.MAINTENANCE:
        _follow_ups(region).offer(ids, more)
    elif ids:
        engine = _engine(region, Queue(queue))
        engine.offer(Line(queue, lane, urgent), ids, more)
        if more:  # the broker serves whoever asks first, so this sends the rest to the least busy worker
            time.sleep(min(engine.backlog_size * PAUSE_PER_ID, LONGEST_PAUSE))
    else:
        _engine(region, Queue(queue)).answer_canary()


@shared_task(name=queues.MAINTAIN_TASK, ignore_result=True)
def maintain(region: str) -> None:
    for housekeeper in _housekeepers(region):
        housekeeper.wake()
    _housekeepers(region)[0].answer_canary()


@signals.worker_shutdown.connect
@signals.worker_process_shutdown.connect
def finish_work_in_flight(**_: Any) -> None:
    while _running:
        _running.pop().stop()


def _started(worker: BackgroundT) -> BackgroundT:
    worker.start()
    _running.append(worker)
    return worker


@cache
def _dispatcher(region: str) -> Dispatcher:
    publisher = queues.Publisher(region)
    return _started(Dispatcher(region, lambda line, ids, more: publisher.hand_out(*line, ids, more)))


@cache
def _engine(region: str, queue: Queue) -> Engine:
    return _started(Engine(region, queue, partial(queues.wake_relay, region)))


@cache
def _follow_ups(region: str) -> FollowUps:
    return _started(FollowUps(region, partial(queues.wake_relay, region)))


@cache
def _housekeepers(region: str) -> list[Housekeeper]:
    return [_started(Housekeeper(region, chore)) for chore in CHORES]
