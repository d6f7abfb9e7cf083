"""Events and intents."""

from functools import cached_property
from typing import ClassVar, Self

from django.db import models
from django.db.models import Q

from notifications.models.columns import UNCHECKED, code, one_of
from notifications.models.pinning import PinnedManager
from notifications.states import NEVER_SENT, WAITING, Channel, State


class DigestKey(models.Model):
    """The permanent key of every digest. It lives beside them, so no backup can part the two."""

    id = models.BooleanField(primary_key=True, default=True)
    secret = models.BinaryField()

    class Meta:
        default_permissions = ()
        constraints = [models.CheckConstraint(name="notifications_one_digest_key", condition=Q(id=True))]


class Event(models.Model):
    """What happened, written in the caller's transaction."""

    id = models.UUIDField(primary_key=True)  # the digest of type and key
    type = code()
    key = code()
    created_at = models.DateTimeField()

    objects: ClassVar[PinnedManager[Self]] = PinnedManager()

    class Meta:
        base_manager_name = "objects"
        default_permissions = ()
        indexes = [models.Index(name="notifications_event_key", fields=["key"])]


class FrozenInputs(models.Model):
    """The half of an intent that workers never update, and all that rendering needs.

    Retention and erasure blank it but keep `key_digest`, so an old event still sends nothing.
    """

    key_digest = models.UUIDField(unique=True)  # of type, event, recipient, channel and generation
    event = models.ForeignKey(Event, null=True, related_name="+", **UNCHECKED)
    recipient_id = code()
    generation = models.SmallIntegerField(default=0)
    previous_id = models.BigIntegerField(null=True)  # the intent that this one resends or reissues
    batch = code()
    token = code()  # the random part of the reference that providers get
    destination = models.TextField(default="")
    address_digest = models.UUIDField(null=True)
    name = models.TextField(default="")
    locale = code()
    timezone = code()
    context = models.JSONField(null=True)
    template_hash = code()
    sender = models.TextField(default="")
    site_url = models.TextField(default="")
    purpose = code()
    region = code()
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)  # since then, nothing personal may be written about it

    objects: ClassVar[PinnedManager[Self]] = PinnedManager()

    class Meta:
        base_manager_name = "objects"
        default_permissions = ()
        indexes = [
            models.Index(name="notifications_by_event", fields=["event"], condition=Q(event__isnull=False)),
            models.Index(
                name="notifications_by_recipient", fields=["recipient_id"], condition=~Q(recipient_id="")
            ),
            models.Index(
                name="notifications_by_previous",
                fields=["previous_id"],
                condition=Q(previous_id__isnull=False),
            ),
            models.Index(name="notifications_by_batch", fields=["batch"], condition=~Q(batch="")),
            models.Index(name="notifications_by_token", fields=["token"], condition=~Q(token="")),
            models.Index(
                name="notifications_by_address",
                fields=["address_digest"],
                condition=Q(address_digest__isnull=False),
            ),
        ]


def _states(*states: State) -> Q:
    return Q(state__in=sorted(map(str, states)))


_IN_PROGRESS = _states(*WAITING, State.SENDING, State.UNKNOWN)


class Intent(FrozenInputs):
    """One message to one recipient on one channel. Its own table is narrow, as it changes at every step."""

    inputs = models.OneToOneField(
        FrozenInputs, primary_key=True, parent_link=True, db_column="id", related_name="intent", **UNCHECKED
    )

    # Frozen too, and kept here because claims and counts need them without a join.
    type = code()
    version = models.IntegerField()
    channel = code()
    urgent = models.BooleanField()
    domain = code()  # one of a few large mailbox providers, or empty
    starts_at = models.DateTimeField()
    submit_by = models.DateTimeField()  # the objective

    revision = models.IntegerField(db_default=0)  # a write lands only on the revision that it read
    state = code()
    reason = code()
    note = models.TextField(default="", blank=True)  # names a key or a template line, never a value
    queue = code()
    lane = code()
    due_at = models.DateTimeField(null=True)
    leased_until = models.DateTimeField(null=True)
    held_by = models.BigIntegerField(null=True)  # the hold that parked it
    attempts = models.IntegerField(db_default=0)
    spent = models.IntegerField(db_default=0)  # attempts counted against the budget
    checks = models.IntegerField(db_default=0)  # polls or searches since the last attempt
    budget_from = models.DateTimeField(null=True)
    submission = models.SmallIntegerField(db_default=0)  # how many a provider accepted and then failed
    rank = models.SmallIntegerField(db_default=0)  # of the best evidence on this submission
    provider = code(db_default="")
    provider_id = code(db_default="")
    opened_at = models.DateTimeField(null=True)  # of the doubted attempt, or else the latest
    payload_hash = code(db_default="")  # likewise
    doubted_attempt = models.IntegerField(db_default=0)  # the first whose outcome is still unknown
    possible_duplicate = models.BooleanField(db_default=False)
    submitted_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    created = False  # true on an intent that this very call to `notify` wrote

    class Meta:
        default_permissions = ("view",)
        permissions = [
            ("reveal_intent", "Can reveal addresses and message text"),
            ("resend_intent", "Can resend a notification"),
            ("manage_suppressions", "Can add and lift suppressions"),
            ("view_dashboard", "Can view the dashboard"),
            ("pause_queues", "Can pause and resume queues"),
            ("act_in_bulk", "Can quarantine, cancel, replay and reissue"),
            ("manage_rollouts", "Can roll out, roll back and retire template versions"),
            ("export_recipient", "Can export a recipient's data"),
            ("erase_recipient", "Can erase a recipient's data"),
        ]
        indexes = [
            models.Index(
                name="notifications_due",
                fields=["queue", "lane", "urgent", "due_at"],
                condition=Q(due_at__isnull=False, leased_until__isnull=True, held_by__isnull=True),
            ),
            models.Index(
                name="notifications_leased", fields=["leased_until"], condition=Q(leased_until__isnull=False)
            ),
            models.Index(
                name="notifications_parked", fields=["held_by", "due_at"], condition=Q(held_by__isnull=False)
            ),
            models.Index(
                name="notifications_by_finish",
                fields=["finished_at", "inputs"],
                condition=Q(finished_at__isnull=False),
            ),
            models.Index(name="notifications_by_state", fields=["state", "inputs"]),
        ]
        constraints = [
            one_of("intent", "state", State),
            one_of("intent", "channel", Channel),
            models.CheckConstraint(
                name="notifications_open_work_is_due",
                condition=~_IN_PROGRESS | (Q(due_at__isnull=False, finished_at__isnull=True) & ~Q(queue="")),
            ),
            models.CheckConstraint(
                name="notifications_taken_work_is_leased",
                condition=~_states(State.QUEUED, State.SENDING) | Q(leased_until__isnull=False),
            ),
            models.CheckConstraint(
                name="notifications_doubt_is_never_unsent",
                condition=Q(doubted_attempt=0) | _states(State.SENDING, State.UNKNOWN, State.REVIEW),
            ),
            models.CheckConstraint(
                name="notifications_no_send_has_a_reason",
                condition=~Q(reason="") | ~_states(*NEVER_SENT, State.FAILED, State.REVIEW),
            ),
        ]

    def __str__(self) -> str:
        return self.key

    @cached_property
    def event_key(self) -> str:
        try:
            return self.event.key if self.event else ""
        except Event.DoesNotExist:  # retention took an old event just as this recipient was added to it
            return ""

    @property
    def key(self) -> str:
        generation = f":g{self.generation}" if self.generation else ""
        return f"{self.type}:{self.event_key}:{self.recipient_id}:{self.channel}:v{self.version}{generation}"
