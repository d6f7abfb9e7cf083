"""The thread that does a queue's work, so that a Celery task only has to hand it ids and return.

It keeps its database connection between tasks, which Celery's own thread cannot.
"""

import logging
import threading
import time
from abc import ABC, abstractmethod

from django.db import connections, reset_queries
from django.utils import timezone

from notifications.conf import settings
from notifications.ledger.health import record_heartbeat
from notifications.ledger.sql import DATABASE_DOWN
from notifications.logs import log_defect, log_event

PAUSE_AFTER_ERROR = 0.5
STOP_GRACE = 45.0  # longer than a provider call's default deadline


class Background(ABC):
    def __init__(self, region: str, name: str) -> None:
        self.region, self.name = region, name
        self.using = settings().database_of(region)
        self.stopping = False
        self._woken = threading.Event()
        self._heartbeat_due = False
        self._thread = threading.Thread(target=self._run, name=f"notifications.{name}", daemon=True)

    @abstractmethod
    def step(self) -> float | None:
        """Do what can be done now. Returns the seconds until there is more, or None to wait for a wake-up."""

    def close(self) -> None:  # noqa: B027 - most hold nothing open
        """Release what the steps kept open."""

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def answer_canary(self) -> None:
        """The heartbeat is written by the working thread, so a dead or stuck loop shows."""
        self._heartbeat_due = True
        self.wake()

    def stop(self) -> None:
        """Begin nothing new, and wait for what is in flight to be recorded."""
        self.stopping = True
        self.wake()
        self._thread.join(STOP_GRACE)

    def _run(self) -> None:
        wait: float | None = None
        is_pooled = connections[self.using].settings_dict["OPTIONS"].get("pool")
        while True:
            self._woken.wait(wait)
            self._woken.clear()
            was_stopping = self.stopping
            wait = self._step_safely()
            reset_queries()  # under DEBUG, Django would keep thousands of large statements
            if is_pooled:  # Django's pool may hold fewer connections than we have threads
                connections[self.using].close()
            if was_stopping and wait is None:
                break
        self.close()
        connections.close_all()

    def _step_safely(self) -> float | None:
        try:
            if self._heartbeat_due:
                record_heartbeat(self.using, self.name, timezone.now())
                self._heartbeat_due = False
            return self.step()
        except DATABASE_DOWN as error:
            cause = type(error.__cause__ or error).__name__
            log_event(
                logging.WARNING, "database.unavailable", region=self.region, queue=self.name, error=cause
            )
        except Exception as error:
            log_defect("worker.failed", error, region=self.region, queue=self.name)
        connections.close_all()
        time.sleep(PAUSE_AFTER_ERROR)
        return 0
