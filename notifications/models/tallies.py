"""Counts of intents, kept by a trigger so that nothing has to scan the ledger."""

from django.db import models

from notifications.models.columns import code

DIMENSIONS = ("channel", "type", "version", "domain", "state", "reason", "latency", "on_time", "pruned")
MEASURES = ("intents", "attempted", "attempts")
# `latency` is 0 until submission, then 1 plus the number of these bounds, in seconds, that it reached.
LATENCY_BOUNDS = (0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800)


class Counts(models.Model):
    channel = code()
    type = code()
    version = models.IntegerField()
    domain = code()
    state = code()
    reason = code()
    latency = models.SmallIntegerField()
    on_time = models.BooleanField()
    pruned = models.BooleanField()  # retention moves counts here, so totals never go down

    intents = models.BigIntegerField()
    attempted = models.BigIntegerField()  # intents with at least one attempt
    attempts = models.BigIntegerField()

    class Meta:
        abstract = True


class TallyDelta(Counts):
    """The net change that one statement made. Appending takes no lock that a checkout could wait on."""

    at = models.DateTimeField()

    class Meta:
        default_permissions = ()


class Tally(Counts):
    """Folded deltas: the net change in one five-minute period, or at `ALL_TIME` the running total."""

    period = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(name="notifications_one_tally", fields=["period", *DIMENSIONS])
        ]
