"""Whether the broker answers, and keeps what it is given."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from redis import ResponseError

from notifications.domain.findings import Finding, Level
from notifications.queues.app import broker_settings, build_app


def check_broker(region: str) -> Iterator[Finding]:
    if not broker_settings(region)["broker_url"]:
        fix = "Set NOTIFICATIONS['BROKER_URL'] or CELERY_BROKER_URL."
        yield Finding("broker", Level.PROBLEM, "There is no broker.", fix)
        return
    try:
        memory = _redis_memory(region)
    except Exception as error:  # each transport has errors of its own, and their text may hold the URL
        found = f"The broker did not answer ({type(error.__cause__ or error).__name__})."
        yield Finding("broker", Level.PROBLEM, found, "Check that it runs, and its URL and password.")
        return
    yield Finding("broker", Level.OK, "The broker answers.")
    if memory.get("maxmemory") and (policy := memory.get("maxmemory_policy")) != "noeviction":
        found = f"Redis evicts keys when it is full ({policy}), which would delay messages."
        yield Finding("broker", Level.WARNING, found, "Set maxmemory-policy noeviction, and cache elsewhere.")


def _redis_memory(region: str) -> dict[str, Any]:
    """Empty for another kind of broker, or a Redis that will not say."""
    with build_app(region).connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
        channel: Any = connection.default_channel
        if connection.transport.driver_type == "redis":
            with suppress(ResponseError):
                return dict(channel.client.info("memory"))
    return {}
