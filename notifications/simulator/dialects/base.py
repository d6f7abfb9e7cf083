"""What one provider's HTTP API must say for itself. The endpoint does the rest."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Mapping
from datetime import UTC, datetime
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from aiohttp import web
from pydantic_core import to_json
from yarl import URL

from notifications.simulator.record import Account, Answer, Fate, Received, fate_of

API_KEY = "simulator-api-key"
WEBHOOK_SECRET = "simulator-webhook-secret"
SENDER = "simulator@example.com"
OUR_NUMBER = "+16055550199"
JSON = {"Content-Type": "application/json"}

Refusal = tuple[int, Any]  # HTTP status and JSON body


class News(Enum):
    """What a lookup or a receipt says of an accepted message."""

    PENDING = auto()
    DELIVERED = auto()
    HARD_BOUNCE = auto()
    SOFT_BOUNCE = auto()
    WITHHELD = auto()  # the recipient is on the provider's own list
    COMPLAINT = auto()


DIAGNOSTICS = {News.HARD_BOUNCE: "550 5.1.1 No such user", News.SOFT_BOUNCE: "552 5.2.2 Mailbox full"}
BOUNCE_TYPES = {News.HARD_BOUNCE: ("Permanent", "General"), News.SOFT_BOUNCE: ("Transient", "MailboxFull")}

# A provider that cannot know something at once accepts the message, and tells of it later.
_STORIES = {
    Fate.HARD_BOUNCE: [News.HARD_BOUNCE],
    Fate.BAD_ADDRESS: [News.HARD_BOUNCE],
    Fate.MAILBOX_FULL: [News.SOFT_BOUNCE],
    Fate.OPTED_OUT: [News.WITHHELD],
    Fate.COMPLAINT: [News.DELIVERED, News.COMPLAINT],
    Fate.NO_RECEIPT: [],
}


class Submission(NamedTuple):
    reference: str
    destination: str
    text: str = ""
    callback_url: str = ""


class Webhook(NamedTuple):
    url: str
    headers: dict[str, str]
    body: bytes


def story_of(message: Received) -> list[News]:
    return _STORIES.get(fate_of(message.destination), [News.DELIVERED])


def look_up(message: Received) -> list[News]:
    """The story as far as this lookup may know it, oldest first."""
    message.lookups += 1
    if fate_of(message.destination) is Fate.SLOW_RECEIPT and message.lookups == 1:
        return [News.PENDING]
    return [News.PENDING, *story_of(message)]


def respond(status: int, document: Any) -> web.Response:
    return web.Response(status=status, body=to_json(document), headers=JSON)


def basic(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def iso_time(message: Received) -> str:
    return datetime.fromtimestamp(message.arrived_at, UTC).isoformat().replace("+00:00", "Z")


def reference_in(callback_url: str) -> str:
    return URL(callback_url).query.get("reference", "")


def event_id(message: Received, news: News) -> str:
    return f"{message.provider_id}-{news.value}"


class Dialect(ABC):
    adapter: ClassVar[str]  # for a dialect of your own: the dotted path of its adapter
    send_paths: ClassVar[tuple[str, ...]]
    credentials: ClassVar[tuple[str, str]] = ("Authorization", f"Bearer {API_KEY}")
    id_format: ClassVar[str] = "{}"
    # An answer with no refusal here is accepted. ACCOUNT_REFUSED also answers wrong credentials.
    refusals: ClassVar[Mapping[Answer, Refusal]]
    key_in_use: ClassVar[Refusal | None] = None  # both are set if the API takes an idempotency key
    key_reused: ClassVar[Refusal | None] = None

    def __init__(self, account: Account, url: str) -> None:
        self.account = account
        self.url = url

    @abstractmethod
    def options(self) -> dict[str, Any]:
        """The adapter's `OPTIONS`, but for `base_url`."""

    def is_authorised(self, request: web.BaseRequest, body: bytes) -> bool:
        name, value = self.credentials
        return request.headers.get(name) == value

    @abstractmethod
    def read(self, body: bytes, content_type: str) -> Submission:
        """Raises `ValueError`, `LookupError` or `TypeError` for a malformed request."""

    @abstractmethod
    def accepted(self, message: Received) -> web.Response: ...

    @abstractmethod
    def query(self, request: web.BaseRequest, body: bytes) -> web.Response | None:
        """Answer a lookup, search or credentials check. None is "not found"."""

    @abstractmethod
    def event(self, message: Received, news: News) -> Any:
        """The document that tells that news."""

    @abstractmethod
    def sign(self, event: Any, event_id: str, url: str) -> Webhook:
        """Any document as a webhook, with the provider's proof."""

    def receipt(self, message: Received, news: News, url: str) -> Webhook:
        return self.sign(self.event(message, news), event_id(message, news), message.callback_url or url)

    def sent_to(self, destination: str) -> list[Received]:
        """Newest first."""
        return [message for message in reversed(self.account.received) if message.destination == destination]

    def inbound(self, origin: str, text: str, url: str) -> Webhook:
        raise ValueError("Only an SMS account receives texts.")
