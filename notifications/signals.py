"""Signals for the host project."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

from django.dispatch import Signal


class _IsolatingSignal(Signal):
    """`send` stops at the first failure, and `send_robust` logs its text, which may quote an address.

    So each receiver is also connected to a signal of its own.
    """

    def __init__(self) -> None:
        super().__init__()
        self._singles: list[Signal] = []

    def connect(
        self,
        receiver: Callable[..., Any],
        sender: object | None = None,
        weak: bool = True,
        dispatch_uid: Hashable | None = None,
    ) -> None:
        self.disconnect(receiver, sender, dispatch_uid)
        super().connect(receiver, sender, weak, dispatch_uid)
        single = Signal()
        single.connect(receiver, sender, weak, dispatch_uid)
        self._singles.append(single)

    def disconnect(
        self,
        receiver: Callable[..., Any] | None = None,
        sender: object | None = None,
        dispatch_uid: Hashable | None = None,
    ) -> bool:
        self._singles = [
            single for single in self._singles if not single.disconnect(receiver, sender, dispatch_uid)
        ]
        return super().disconnect(receiver, sender, dispatch_uid)

    def send_to_each(self, sender: object, **named: Any) -> Iterator[BaseException]:
        """Call every receiver, and yield the error of each that fails."""
        for single in self._singles:
            try:
                single.send(sender, **named)
            except (Exception, SystemExit) as error:
                yield error


# Sent from the maintenance worker with `intent`, at least once for each final state that it reaches.
intent_finished = _IsolatingSignal()
