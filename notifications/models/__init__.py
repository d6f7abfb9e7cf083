from notifications.models.control import AuditEntry, Heartbeat, Hold, ProviderHealth, Rollout
from notifications.models.evidence import Attempt, Observation, Receipt
from notifications.models.intents import DigestKey, Event, FrozenInputs, Intent
from notifications.models.permission import Consent, Preference, Suppression
from notifications.models.tallies import Tally, TallyDelta

__all__ = [
    "Attempt",
    "AuditEntry",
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
    "Suppression",
    "Tally",
    "TallyDelta",
]
