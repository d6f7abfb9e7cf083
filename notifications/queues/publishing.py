"""Publishing. Every message may be lost, late or repeated: the rows in PostgreSQL are the work."""

import logging
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kombu import Connection

from notifications.exceptions import BrokerUnavailable
from notifications.logs import log_event
from notifications.queues.app import RELAY_TASK, WORK_TASK, build_app, queue_name
from notifications.states import Queue

DEBOUNCE = 0.04
PAUSE_AFTER_FAILURE = 2.0
# With no relay running, wake-ups would fill a broker that the host's own tasks need too.
MOST_WAITING = 100
COUNT_WAITING_EVERY = 2.0


class Publisher:
    """One connection to a region's broker, for one thread. It tries once."""

    def __init__(self, region: str) -> None:
        self._region, self._app = region, build_app(region)
        self._connection: Connection | None = None
        self._waiting, self._count_at = 0, 0.0

    def hand_out(self, queue: str, lane: str, urgent: bool, ids: Sequence[int], more: bool) -> None:
        self._publish(
            WORK_TASK, queue, [queue, lane, urgent, list(ids), more], f"{len(ids)} on {lane or 'no lane'}"
        )

    def wake_relay(self) -> None:
        if time.monotonic() >= self._count_at:
            with self._connected() as connection:
                queue = self._app.amqp.queues[queue_name(self._region, Queue.RELAY)]
                declared: Any = queue(connection.default_channel).queue_declare()
                self._waiting = declared.message_count
            self._count_at = time.monotonic() + COUNT_WAITING_EVERY
        if self._waiting < MOST_WAITING:
            self._publish(RELAY_TASK, Queue.RELAY, [], "wake-up")

    def close(self) -> None:
        if self._connection:
            self._connection.collect()
            self._connection = None

    def _publish(self, task: str, queue: str, args: list[object], summary: str) -> None:
        with self._connected() as connection:
            self._app.send_task(
                task,
                [self._region, *args],
                queue=queue_name(self._region, queue),
                connection=connection,
                argsrepr=summary,
                retry=False,
                ignore_result=True,
            )

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        try:
            if self._connection is None:
                self._connection = self._app.connection_for_write()
                self._connection.ensure_connection(max_retries=0)
            yield self._connection
        except Exception as error:  # each transport has errors of its own, and their text may hold the URL
            self.close()
            raise BrokerUnavailable(type(error).__name__) from None


_flags: dict[str, threading.Event] = {}
os.register_at_fork(after_in_child=_flags.clear)  # threads do not survive a fork


def wake_relay(region: str) -> None:
    """Only sets a flag, so a checkout never waits for the broker. If the wake-up is lost, beat's follows."""
    flag = _flags.get(region)
    if flag is None:
        flag = _flags.setdefault(region, ours := threading.Event())
        if flag is ours:
            threading.Thread(
                target=_publish_wake_ups, args=[region, flag], name="notifications.wake", daemon=True
            ).start()
    flag.set()


def _publish_wake_ups(region: str, flag: threading.Event) -> None:
    publisher, was_working = Publisher(region), True
    while flag.wait():
        flag.clear()
        try:
            publisher.wake_relay()
        except BrokerUnavailable as error:
            if was_working:
                log_event(logging.WARNING, "broker.unavailable", region=region, error=error)
            was_working = False
        else:
            was_working = True
        time.sleep(DEBOUNCE if was_working else PAUSE_AFTER_FAILURE)
