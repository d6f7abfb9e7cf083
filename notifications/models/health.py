"""What the workers tell each other."""

from django.db import models

from notifications.models.columns import code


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
