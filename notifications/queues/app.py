"""A Celery app of our own, on the host's broker, so that none of our settings touch the host's tasks."""

from typing import Any

from celery import Celery, current_app
from django.conf import settings as django_settings

from notifications.conf import DEFAULT_REGION, settings
from notifications.states import Queue

RELAY_TASK = "notifications.relay"
WORK_TASK = "notifications.work"
MAINTAIN_TASK = "notifications.maintain"
BROKER_TIMEOUT = 3


def queue_name(region: str, queue: str) -> str:
    return f"notifications.{queue}" if region == DEFAULT_REGION else f"notifications.{region}.{queue}"


def beat_schedule(*regions: str) -> dict[str, dict[str, Any]]:
    """Beat's entries for those regions; by default for all that use the shared broker."""
    regions = regions or tuple(name for name, region in settings().regions.items() if not region.broker_url)
    return {
        queue_name(region, queue): {
            "task": task,
            "schedule": 1,
            "args": [region, *args],
            # Celery's scheduler reads the first, and django-celery-beat's only the second.
            "options": {"queue": queue_name(region, queue), "expires": 10, "expire_seconds": 10},
        }
        for region in regions
        for queue, task, args in [(Queue.RELAY, RELAY_TASK, [True]), (Queue.MAINTENANCE, MAINTAIN_TASK, [])]
    }


def broker_settings(region: str) -> dict[str, Any]:
    """Our own BROKER_URL, or else the host's broker with its options. The URL is None if there is neither."""
    if url := settings().regions[region].broker_url or settings().broker_url:
        return {"broker_url": url, "broker_transport_options": {}}
    return {
        name: getattr(django_settings, f"CELERY_{name.upper()}", None) or current_app.conf[name]
        for name in ("broker_url", "broker_transport_options", "broker_use_ssl")
    }


def build_app(region: str) -> Celery:
    broker = broker_settings(region)
    broker["broker_transport_options"] = {
        **broker["broker_transport_options"],
        # The default is to wait for a silent Redis for ever.
        "socket_timeout": BROKER_TIMEOUT,
        "socket_connect_timeout": BROKER_TIMEOUT,
        "socket_keepalive": True,
        # On the shared keys, our workers would redeliver the host's delayed tasks on our timetable.
        "unacked_key": "notifications.unacked",
        "unacked_index_key": "notifications.unacked_index",
        "unacked_mutex_key": "notifications.unacked_mutex",
    }
    # Without Django's fixup: tasks never touch the database, as their threads hold the connections.
    app = Celery("notifications", set_as_current=False, fixups=[])
    app.conf.update(
        **broker,
        # These two outrank a CELERY_BROKER_URL in the environment, which `broker_url` does not.
        broker_read_url=broker["broker_url"],
        broker_write_url=broker["broker_url"],
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        accept_content=["json"],
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        beat_schedule=beat_schedule(region),
    )
    return app
