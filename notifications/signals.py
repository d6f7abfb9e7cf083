"""Signals for the host project."""

from collections.abc import Callable
from typing import Any

from asgiref.sync import async_to_sync
from django.dispatch import Signal


class _IsolatingSignal(Signal):
    def live_receivers(self, sender: object) -> list[Callable[..., Any]]:
        """Each receiver as a plain function, so that the sender can deal with each one's failure."""
        plain, coroutines = self._live_receivers(sender)
        return [*plain, *map(async_to_sync, coroutines)]


# Sent from the maintenance worker with `intent`, at least once for each final state that it reaches.
intent_finished = _IsolatingSignal()
