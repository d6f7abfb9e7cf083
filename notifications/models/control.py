"""What steers the workers, and who changed it."""

from django.db import models
from django.db.models import Q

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


class Rollout(models.Model):
    """Which version of a type new intents get. Without a row, they get the version in the code."""

    type = code(unique=True)
    # The row lapses when the code declares another version, so an old rollback cannot undo a release.
    declared_version = models.IntegerField()
    active_version = models.IntegerField()
    candidate_version = models.IntegerField(null=True)
    percent = models.SmallIntegerField(default=0)
    cohort = models.JSONField(default=list)  # recipient ids that get the candidate whatever the percent

    class Meta:
        default_permissions = ("view",)
        constraints = [
            models.CheckConstraint(name="notifications_percent", condition=Q(percent__range=(0, 100)))
        ]


class ProviderHealth(models.Model):
    """One provider account's quota and circuit breaker, shared by every worker."""

    name = code(primary_key=True)
    next_send_at = models.DateTimeField(null=True)
    next_lookup_at = models.DateTimeField(null=True)
    blocked_until = models.DateTimeField(null=True)
    tripped_at = models.DateTimeField(null=True)  # while set, only probes go out
    cause = code()
    accepted_at = models.DateTimeField(null=True)
    ramp_until = models.DateTimeField(null=True)  # after an outage, the rate climbs back until then

    class Meta:
        default_permissions = ()


class Heartbeat(models.Model):
    """When beat, or a queue's workers, last got a message through the broker."""

    name = code(primary_key=True)
    seen_at = models.DateTimeField()

    class Meta:
        default_permissions = ()


class AuditEntry(models.Model):
    """Who did what, and why. Append-only."""

    at = models.DateTimeField()
    actor = models.TextField()
    action = code()
    reason = models.TextField(default="")
    intent_id = models.BigIntegerField(null=True, db_index=True)
    details = models.JSONField(default=dict)

    class Meta:
        default_permissions = ("view",)
        verbose_name_plural = "audit entries"
