from enum import StrEnum

from django.db import models

from notifications.models.columns import code, one_of


class Action(StrEnum):
    QUARANTINE = "quarantine"
    CANCEL = "cancel"
    REPLAY = "replay"
    REISSUE = "reissue"


class BulkAction(models.Model):
    """One action on a selection of intents, and how far it has come."""

    action = code()
    selection = models.JSONField()
    version = models.IntegerField(null=True, blank=True)  # to reissue on
    reason = models.TextField()
    created_by = models.TextField()
    created_at = models.DateTimeField()
    total = models.BigIntegerField()  # how many were selected at the start
    last_id = models.BigIntegerField()  # later intents did not exist at the start

    cursor = models.BigIntegerField()  # every intent up to this id is dealt with
    changed = models.BigIntegerField(default=0)
    left_alone = models.JSONField(default=dict)  # why: how many
    finished_at = models.DateTimeField(null=True)
    stopped_because = models.TextField(default="", blank=True)  # set if it ended early

    class Meta:
        default_permissions = ("view",)
        constraints = [one_of("bulkaction", "action", Action)]

    def __str__(self) -> str:
        return f"{self.action} {self.pk}"

    @property
    def seen(self) -> int:
        return self.changed + int(sum(self.left_alone.values()))
