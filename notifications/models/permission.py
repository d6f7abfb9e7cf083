"""Who must not be contacted, and who may. Rows are lifted or withdrawn, never deleted."""

from django.db import models
from django.db.models import Q

from notifications.models.columns import code, one_of
from notifications.states import Channel, Purpose, SuppressionReason


class Suppression(models.Model):
    channel = code()
    address = models.TextField(default="")  # for people; erasure blanks it and the digest goes on working
    address_digest = models.UUIDField(db_index=True)
    reason = code()
    evidence = models.TextField(default="", blank=True)
    intent_id = models.BigIntegerField(null=True)
    created_at = models.DateTimeField()
    created_by = models.TextField(default="")
    repeated_at = models.DateTimeField(null=True)  # the latest evidence since; consent must be newer still
    expires_at = models.DateTimeField(null=True, blank=True)
    lifted_at = models.DateTimeField(null=True)
    lifted_by = models.TextField(default="", db_default="")
    lift_reason = models.TextField(default="", db_default="")

    class Meta:
        default_permissions = ("view", "add")
        constraints = [
            one_of("suppression", "channel", Channel),
            one_of("suppression", "reason", SuppressionReason),
            models.UniqueConstraint(
                name="notifications_suppressed_once",
                fields=["address_digest", "reason"],
                condition=Q(lifted_at__isnull=True),
            ),
        ]

    def __str__(self) -> str:
        return f"Suppression {self.pk}"


class Consent(models.Model):
    """It belongs to the address: a recipient's new number needs its own."""

    recipient_id = code()
    channel = code()
    address_digest = models.UUIDField(db_index=True)
    purpose = code()
    source = models.TextField()
    given_at = models.DateTimeField()
    repeated_at = models.DateTimeField(null=True)  # the latest opt-in since; a refusal must be newer still
    withdrawn_at = models.DateTimeField(null=True)
    withdrawal_source = models.TextField(default="", db_default="")

    class Meta:
        default_permissions = ("view",)
        indexes = [models.Index(name="notifications_consent_owner", fields=["recipient_id"])]
        constraints = [
            one_of("consent", "channel", Channel),
            one_of("consent", "purpose", Purpose),
            models.UniqueConstraint(
                name="notifications_consented_once",
                fields=["address_digest", "purpose"],
                condition=Q(withdrawn_at__isnull=True),
            ),
        ]


class Keyword(models.Model):
    """An inbound STOP or START that has been acted on, so that a repeated webhook cannot act again."""

    pk = models.CompositePrimaryKey("provider", "provider_id")
    provider = models.TextField()
    provider_id = models.TextField()
    received_at = models.DateTimeField()

    class Meta:
        default_permissions = ()


class Preference(models.Model):
    recipient_id = code()
    type = code()
    channel = code()
    wanted = models.BooleanField()
    changed_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                name="notifications_one_preference", fields=["recipient_id", "type", "channel"]
            )
        ]
