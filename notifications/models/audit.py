from django.db import models

from notifications.models.columns import code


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
