"""What we tried, and what we were told."""

from django.db import models
from django.db.models import Q

from notifications.models.columns import code, one_of
from notifications.states import Outcome


class Attempt(models.Model):
    """One submission to one provider, committed before the call. Append-only."""

    pk = models.CompositePrimaryKey("intent_id", "number")
    intent_id = models.BigIntegerField()
    number = models.IntegerField()
    submission = models.SmallIntegerField()
    provider = code()
    rule = code()  # the permission rule that allowed it
    locale = code()  # of the templates that were used
    payload_hash = code()
    opened_at = models.DateTimeField()

    class Meta:
        default_permissions = ()


class Observation(models.Model):
    """What a send reply, poll, webhook or bounce said. Append-only."""

    pk = models.CompositePrimaryKey("intent_id", "key")
    intent_id = models.BigIntegerField()
    key = code()  # the same statement, heard twice, has the same key
    source = code()
    attempt = models.IntegerField()  # 0 unless it is a send reply
    submission = models.SmallIntegerField()
    provider = code()
    provider_id = code()
    outcome = code()
    cause = code()
    status = models.TextField(default="")
    detail = models.TextField(default="")  # raw, so it may quote an address
    classifier_version = models.SmallIntegerField()
    occurred_at = models.DateTimeField(null=True)
    observed_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(
                name="notifications_by_provider_id", fields=["provider_id"], condition=~Q(provider_id="")
            )
        ]
        constraints = [one_of("observation", "outcome", Outcome)]


class Receipt(models.Model):
    """Evidence from a webhook that is stored but not yet joined to its intent."""

    provider = code()
    evidence = models.JSONField()
    received_at = models.DateTimeField()
    due_at = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = ()
