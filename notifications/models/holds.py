from django.db import models

from notifications.models.columns import code


class Hold(models.Model):
    """A pause. Each field that is set narrows it."""

    queue = code()  # empty for both queues that send
    channel = code()
    provider = code()
    type = code()
    version = models.IntegerField(null=True, blank=True)
    batch = code()
    cohort = models.JSONField(default=list, blank=True)  # recipient ids
    reason = models.TextField()
    created_by = models.TextField()
    created_at = models.DateTimeField()
    released_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ("view",)
