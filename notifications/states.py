"""The words of the ledger: channels, queues, states, and what evidence can say."""

from enum import StrEnum


class Channel(StrEnum):
    EMAIL = "email"
    SMS = "sms"


class Purpose(StrEnum):
    TRANSACTIONAL = "transactional"
    MARKETING = "marketing"


class Queue(StrEnum):
    RELAY = "relay"
    SEND = "send"
    RETRY = "retry"
    POLL = "poll"
    MAINTENANCE = "maintenance"


BEAT = "beat"
ROLES: tuple[str, ...] = (BEAT, *map(str, Queue))  # each kind of process that must be running


class State(StrEnum):
    PENDING = "pending"  # waiting in the outbox
    QUEUED = "queued"  # handed to the send queue
    SENDING = "sending"  # an attempt is open
    RETRYING = "retrying"  # definitely not delivered, and worth another attempt
    UNKNOWN = "unknown"  # the provider may have it
    SUBMITTED = "submitted"  # the provider has custody
    DELIVERED = "delivered"
    FAILED = "failed"
    UNCONFIRMED = "unconfirmed"  # a receipt was expected and none came in time
    REVIEW = "review"  # needs a person
    SUPPRESSED = "suppressed"
    SKIPPED = "skipped"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


WAITING = frozenset({State.PENDING, State.QUEUED, State.RETRYING})
NEVER_SENT = frozenset({State.SUPPRESSED, State.SKIPPED, State.EXPIRED, State.CANCELLED})


class Reason(StrEnum):
    """Why an intent is in its state. Its reason may also be a `Cause` or a `SuppressionReason`."""

    SCHEDULED = "scheduled"
    FALLBACK = "fallback"
    QUIET_HOURS = "quiet_hours"
    VERSION_UNAVAILABLE = "version_unavailable"
    REPLAYED = "replayed"
    BAD_DATA = "bad_data"
    RENDER_ERROR = "render_error"
    WRONG_REGION = "wrong_region"
    SMS_CAP = "sms_cap"
    ATTEMPTS_SPENT = "attempts_spent"
    TOO_OLD = "too_old"
    UNSETTLED = "unsettled"
    KEY_EXPIRED = "key_expired"
    PAYLOAD_CHANGED = "payload_changed"
    QUARANTINED = "quarantined"
    INVALID_ADDRESS = "invalid_address"
    NO_ADDRESS = "no_address"
    NO_CONSENT = "no_consent"
    NO_PROVIDER = "no_provider"
    PREFERENCE = "preference"
    NOT_ALLOW_LISTED = "not_allow_listed"
    COUNTRY_NOT_ALLOWED = "country_not_allowed"
    FALLBACK_NOT_NEEDED = "fallback_not_needed"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    REISSUED = "reissued"
    ERASED = "erased"
    BOUNCED = "bounced"  # and nobody said why
    NO_RECEIPT = "no_receipt"
    COMPLAINT = "complaint"


class Outcome(StrEnum):
    """What a send reply, poll, webhook or bounce said about one submission."""

    REFUSED = "refused"  # this request was definitely not accepted
    UNKNOWN = "unknown"  # this request may have been accepted
    ACCEPTED = "accepted"  # the provider has it; includes the provider's own deferrals
    FAILED = "failed"  # the provider gave up on a message that it had accepted
    DELIVERED = "delivered"
    BOUNCED = "bounced"  # the recipient's server or carrier turned it away
    COMPLAINED = "complained"
    NO_NEWS = "no_news"  # a failed lookup, an empty search, an open, a click or an unfamiliar status


class Cause(StrEnum):
    """Whose fault a refusal, failure, bounce or silence was. Only the first two suppress at once."""

    BAD_ADDRESS = "bad_address"  # the mailbox, domain or number does not exist
    OPTED_OUT = "opted_out"  # the recipient told the provider to stop
    UNREACHABLE = "unreachable"  # a real address that cannot take it now: full mailbox, phone off
    REJECTED = "rejected"  # this message's content, size or policy; ours to fix
    ACCOUNT = "account"  # credentials, sender or billing: every message would fail alike
    RATE_LIMITED = "rate_limited"
    PROVIDER_DOWN = "provider_down"  # refused connection, timeout, reset, 5xx or rubbish
    TEMPORARY = "temporary"  # a passing rejection of this one message
    KEY_CONFLICT = "key_conflict"  # the idempotency key was already used with other bytes
    TOO_LATE = "too_late"  # we stopped before the point of no return, as the lease had run out
    UNFAMILIAR = "unfamiliar"  # a code that the adapter does not know
    NONE = ""


class Source(StrEnum):
    """Where an observation came from."""

    REPLY = "reply"
    POLL = "poll"
    SEARCH = "search"
    WEBHOOK = "webhook"
    BOUNCE = "bounce"
    LEASE = "lease"  # the worker never reported back


class SuppressionReason(StrEnum):
    BOUNCE = "bounce"
    SOFT_BOUNCES = "soft_bounces"
    MANUAL = "manual"
    STOP = "stop"
    COMPLAINT = "complaint"
    UNSUBSCRIBE = "unsubscribe"


MARKETING_ONLY = frozenset({SuppressionReason.COMPLAINT, SuppressionReason.UNSUBSCRIBE})
RECIPIENTS_CHOICE = MARKETING_ONLY | {SuppressionReason.STOP}
