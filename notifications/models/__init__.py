from notifications.models.actions import BulkAction
from notifications.models.audit import AuditEntry
from notifications.models.caps import CountedSms, SmsCount
from notifications.models.evidence import Attempt, Observation, Receipt
from notifications.models.health import Heartbeat, ProviderHealth, SpentSignature
from notifications.models.holds import Hold
from notifications.models.intents import DigestKey, Event, FrozenInputs, Intent
from notifications.models.permission import Consent, Keyword, Preference, Suppression
from notifications.models.retention import RetentionCursor
from notifications.models.rollouts import Rollout
from notifications.models.tallies import Tally, TallyDelta
from notifications.models.tokens import ApiToken

__all__ = [
    "ApiToken",
    "Attempt",
    "AuditEntry",
    "BulkAction",
    "Consent",
    "CountedSms",
    "DigestKey",
    "Event",
    "FrozenInputs",
    "Heartbeat",
    "Hold",
    "Intent",
    "Keyword",
    "Observation",
    "Preference",
    "ProviderHealth",
    "Receipt",
    "RetentionCursor",
    "Rollout",
    "SmsCount",
    "SpentSignature",
    "Suppression",
    "Tally",
    "TallyDelta",
]
