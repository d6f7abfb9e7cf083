from django.db import models

from notifications.models.columns import code


class RetentionCursor(models.Model):
    """How far one period's pruning has come, in the order that intents finished.

    An intent that finishes late, or finishes again, lands ahead of it.
    """

    period = code(primary_key=True)
    finished_at = models.DateTimeField()
    intent_id = models.BigIntegerField(default=0)
    revisit_from = models.DateTimeField(null=True)  # the first that this pass found busy, and left

    class Meta:
        default_permissions = ()
