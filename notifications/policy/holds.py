"""Which work a hold covers."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from notifications.states import Queue

# The queues whose work a hold on each queue stops. The relay's work is handing rows to the send queue.
QUEUES_HELD: dict[str, tuple[Queue, ...]] = {
    "": (Queue.SEND, Queue.RETRY),
    **{queue: (queue,) for queue in Queue},
    Queue.RELAY: (Queue.SEND,),
}


class Holdable(Protocol):
    type: str
    version: int
    channel: str
    batch: str
    recipient_id: str


class Scope(NamedTuple):
    """A hold in force. Each field that is set narrows it."""

    id: int
    queue: str
    channel: str
    provider: str
    type: str
    version: int | None
    batch: str
    cohort: frozenset[str]

    @property
    def is_narrow(self) -> bool:
        """Whether the rows that it stops share their lines with rows that may go."""
        return bool(self.type or self.version or self.batch or self.cohort)

    def covers_all(self, queue: str, channel: str, provider: str = "") -> bool:
        """Whether it stops every intent on that queue, channel and provider."""
        return self._reaches(queue, channel, provider) and not self.is_narrow

    def covers(self, intent: Holdable, queue: str, provider: str) -> bool:
        return (
            self._reaches(queue, intent.channel, provider)
            and self.type in ("", intent.type)
            and self.version in (None, intent.version)
            and self.batch in ("", intent.batch)
            and (not self.cohort or intent.recipient_id in self.cohort)
        )

    def _reaches(self, queue: str, channel: str, provider: str) -> bool:
        return (
            queue in QUEUES_HELD[self.queue]
            and self.channel in ("", channel)
            and self.provider in ("", provider)
        )


def hold_on(intent: Holdable, holds: Iterable[Scope], queue: str, provider: str) -> int | None:
    for hold in holds:
        if hold.covers(intent, queue, provider):
            return hold.id
    return None
