"""Everything that a host project calls."""

from notifications.api.consent import record_consent, set_preference, withdraw_consent
from notifications.api.intake import anotify, notify, notify_many
from notifications.api.notices import Notice, Recipient
from notifications.api.privacy import erase_recipient, export_recipient
from notifications.catalog import Fallback, NotificationType, RetryPolicy
from notifications.messages import Attachment
from notifications.operations.cancelling import cancel
from notifications.rendering import measure_sms
from notifications.reports.explanations import Explanation, explain
from notifications.signals import intent_finished

__all__ = [
    "Attachment",
    "Explanation",
    "Fallback",
    "Notice",
    "NotificationType",
    "Recipient",
    "RetryPolicy",
    "anotify",
    "cancel",
    "erase_recipient",
    "explain",
    "export_recipient",
    "intent_finished",
    "measure_sms",
    "notify",
    "notify_many",
    "record_consent",
    "set_preference",
    "withdraw_consent",
]
