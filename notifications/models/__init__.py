from notifications.models.actions import BulkAction
from notifications.models.audit import AuditEntry
from notifications.models.caps import SmsCount
from notifications.models.evidence import Attempt, Observation, Receipt
from notifications.models.health import Heartbeat, ProviderHealth
from notifications.models.holds import Hold
from notifications.models.intents import DigestKey, Event, FrozenInputs, Intent
from notifications.models.permission import Consent, Preference, Suppression
from notifications.models.rollouts import Rollout
from notifications.models.tallies import Tally, TallyDelta
from notifications.models.tokens import ApiToken

__all__ = [
    "ApiToken",
    "Attempt",
    "AuditEntry",
    "BulkAction",
    "Consent",
    "DigestKey",
    "Event",
    "FrozenInputs",
    "Heartbeat",
    "Hold",
    "Intent",
    "Observation",
    "Preference",
    "ProviderHealth",
    "Receipt",
    "Rollout",
    "SmsCount",
    "Suppression",
    "Tally",
    "TallyDelta",
]
