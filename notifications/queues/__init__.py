"""The broker's side: queue names, our own Celery app, publishing and the worker processes."""

from notifications.queues.app import MAINTAIN_TASK, RELAY_TASK, WORK_TASK, beat_schedule, queue_name
from notifications.queues.publishing import Publisher, wake_relay

__all__ = [
    "MAINTAIN_TASK",
    "RELAY_TASK",
    "WORK_TASK",
    "Publisher",
    "beat_schedule",
    "queue_name",
    "wake_relay",
]
