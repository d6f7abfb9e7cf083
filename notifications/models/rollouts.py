from django.db import models
from django.db.models import Q

from notifications.models.columns import code


class Rollout(models.Model):
    """Which version of a type new intents get. Without a row, they get the version in the code."""

    type = code(unique=True)
    # The row lapses when the code declares another version, so an old rollback cannot undo a release.
    declared_version = models.IntegerField()
    active_version = models.IntegerField()
    candidate_version = models.IntegerField(null=True)
    percent = models.SmallIntegerField(default=0)
    cohort = models.JSONField(default=list)  # recipient ids that get the candidate whatever the percent
    started_at = models.DateTimeField(null=True)
    baseline = models.JSONField(default=dict)  # each version's figures at `started_at`
    halted_because = models.TextField(default="")  # a halted candidate stays named, and goes to nobody
    previous_version = models.IntegerField(null=True)  # where a rollback leads
    retired_versions = models.JSONField(default=list)
    moved_at = models.DateTimeField(null=True)  # by the database's clock

    class Meta:
        default_permissions = ("view",)
        constraints = [
            models.CheckConstraint(name="notifications_percent", condition=Q(percent__range=(0, 100)))
        ]

    def __str__(self) -> str:
        return self.type

    @property
    def is_running(self) -> bool:
        return self.candidate_version is not None and not self.halted_because
