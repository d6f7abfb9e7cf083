from django.db import models


class Scope(models.TextChoices):
    SEND = "send"
    READ = "read"
    CANCEL = "cancel"
    PRIVACY = "privacy"


class ApiToken(models.Model):
    """What one service may do over HTTP, in the region whose database holds this row."""

    name = models.TextField()
    digest = models.TextField(unique=True)  # the secret itself is never stored
    scopes = models.JSONField()
    types = models.JSONField(default=list)  # empty for every type
    requests_per_minute = models.IntegerField()
    created_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)
    requests = models.IntegerField(default=0)  # in the minute of `last_used_at`

    class Meta:
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"token {self.pk} ({self.name})"
