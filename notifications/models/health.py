"""What our processes tell each other."""

from django.db import models

from notifications.models.columns import code


class ProviderHealth(models.Model):
    """One provider account's quota and circuit breaker, shared by every worker."""

    name = code(primary_key=True)
    next_send_at = models.DateTimeField(null=True)
    next_lookup_at = models.DateTimeField(null=True)
    blocked_until = models.DateTimeField(null=True)  # the provider asked us to wait
    accepted_at = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True)
    tripped_at = models.DateTimeField(null=True)  # while set, only probes go out
    cause = code()
    next_probe_at = models.DateTimeField(null=True)
    ramp_until = models.DateTimeField(null=True)  # after an outage, the rate climbs back until then
    confirmed_through = models.DateTimeField(null=True)  # when the newest message with a receipt was sent
    awaiting_since = models.DateTimeField(null=True)  # when enough others had followed it to expect one more
    pending_at = models.DateTimeField(
        null=True
    )  # when a poll last found one sent since then still on its way

    class Meta:
        default_permissions = ()


class Heartbeat(models.Model):
    """When beat, or a queue's workers, last got a message through the broker."""

    name = code(primary_key=True)
    seen_at = models.DateTimeField()

    class Meta:
        default_permissions = ()


class SpentSignature(models.Model):
    """A webhook signature that does not cover its body, and so may be used only once."""

    signature = code(primary_key=True)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()
