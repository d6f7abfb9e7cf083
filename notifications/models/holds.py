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

    def __str__(self) -> str:
        """What it stops. A cohort is only counted, since this text reaches logs and error messages."""
        parts = [
            self.channel and f"channel {self.channel}",
            self.provider and f"provider {self.provider}",
            self.type and f"type {self.type}",
            self.version and f"version {self.version}",
            self.batch and f"batch {self.batch}",
            self.cohort and f"a cohort of {len(self.cohort):,}",
        ]
        narrowed = [str(part) for part in parts if part]
        work = f"the {self.queue} queue" if self.queue else "sending" if narrowed else "all sending"
        return ", ".join([work, *narrowed])
