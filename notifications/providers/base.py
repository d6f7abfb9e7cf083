"""What every adapter is: three steps (build, post, parse) and a statement of what else it can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import ClassVar, Generic, TypeVar

from notifications.evidence import Evidence, InboundText
from notifications.exceptions import WebhookRefused
from notifications.messages import Message
from notifications.states import Channel

MessageT = TypeVar("MessageT", bound=Message)


@dataclass(frozen=True, slots=True)
class Capabilities:
    key_window: timedelta | None = None  # how long a repeat with the same reference sends nothing
    lookup: bool = False  # status by the provider's id
    search: bool = False  # finding a message whose reply we lost
    webhooks: bool = False
    lookup_rate: float | None = None  # the provider's own cap on lookups and searches, per second
    # For a webhook signature that covers no body: how long it is accepted. It is then the event's id,
    # and is taken only once, or anyone who saw it could send it again with another story.
    bare_signature_window: timedelta | None = None


@dataclass(frozen=True, slots=True)
class WebhookRequest:
    url: str  # the configured public address, with the query string as received
    headers: Mapping[str, str] = field(repr=False)  # names in lower case
    body: bytes = field(repr=False)
    received_at: datetime


class Provider(ABC, Generic[MessageT]):
    """One account at one provider.

    A subclass takes its `OPTIONS` as keyword arguments, does no I/O in `__init__`, and raises `ValueError`
    for a bad option. The coroutines run many at once on one long-lived event loop. Each has a deadline,
    never repeats a request that may have arrived, and reports failure as `Evidence` instead of raising.
    """

    channel: ClassVar[Channel]
    capabilities = Capabilities()

    def __init__(self, *, timeout: float = 30.0, webhook_url: str = "") -> None:
        self.timeout = timeout
        self.webhook_url = webhook_url  # empty unless the operator turned webhooks on

    @abstractmethod
    def build(self, message: MessageT) -> bytes:
        """The payload: the same bytes for the same message. Raises `RenderError` if it cannot carry it."""

    @abstractmethod
    async def send(self, message: MessageT, payload: bytes, still_ours: Callable[[], bool]) -> Evidence:
        """Submit once. The outcome is ACCEPTED, REFUSED or UNKNOWN.

        Ask `still_ours()` just before the point of no return. If it says no, another worker may have
        recovered the intent: stop, and answer REFUSED with TOO_LATE.
        """

    async def lookup(self, provider_id: str) -> Evidence:
        """The present status of an accepted message, or NO_NEWS."""
        raise NotImplementedError

    async def search(self, message: MessageT, since: datetime) -> list[Evidence]:
        """The status and id of each message that may be this one, or a single NO_NEWS."""
        raise NotImplementedError

    def read_webhook(self, request: WebhookRequest) -> list[Evidence | InboundText]:
        """Verify, then parse. Raises `WebhookRefused`, or `UnreadableInput` for a verified but bad body."""
        raise WebhookRefused("This provider has no webhooks.")

    @property
    def verifies_webhooks(self) -> bool:
        """Whether the secret that `read_webhook` needs is configured."""
        return False

    async def check_credentials(self) -> Evidence | None:
        """Try the credentials without sending: ACCEPTED or REFUSED. None if there is no way to ask."""
        return None

    async def close(self) -> None:
        """Drop the open connections."""
