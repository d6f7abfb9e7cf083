from django.db import models
from django.db.models import Q

from notifications.models.columns import code

# A bulk action stands in the log once. Its entry for each intent is in that intent's timeline.
IN_THE_LOG = Q(intent_id__isnull=True) | ~Q(details__has_key="bulk_action")


class AuditEntry(models.Model):
    """Who did what, and why. Append-only."""

    at = models.DateTimeField(db_index=True)
    actor = models.TextField()
    action = code()
    reason = models.TextField(default="")
    intent_id = models.BigIntegerField(null=True, db_index=True)
    details = models.JSONField(default=dict)

    class Meta:
        default_permissions = ("view",)
        verbose_name_plural = "audit entries"
        indexes = [models.Index(name="notifications_audit_log", fields=["id"], condition=IN_THE_LOG)]
