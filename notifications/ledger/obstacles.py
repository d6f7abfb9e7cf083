"""Why an action leaves an intent alone. The dry run and the action itself ask the same question."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Case, Exists, OuterRef, Q, TextField, Value, When

from notifications.ledger.suppressions import in_force
from notifications.models import FrozenInputs
from notifications.models.actions import Action
from notifications.states import MARKETING_ONLY, NEVER_SENT, WAITING, Purpose, Reason, State

Rule = tuple[Q, str]

_ACCEPTED = "a provider has accepted it"
_IN_DOUBT = "the provider may have it"
_IN_FLIGHT: Rule = (Q(state=State.SENDING), "it is being sent right now")
_SETTLED: list[Rule] = [
    (Q(state=State.UNCONFIRMED, reason=Reason.UNSETTLED), _IN_DOUBT),
    (Q(state__in=[State.SUBMITTED, State.DELIVERED, State.UNCONFIRMED]), _ACCEPTED),
    (Q(state__in=NEVER_SENT), "it has already ended unsent"),
]
_FAILED: Rule = (Q(state=State.FAILED), "it has already failed")
_DOUBTED = Q(doubted_attempt__gt=0)
_EVER_ACCEPTED = Q(submitted_at__isnull=False)
_UNREPEATABLE = [Reason.UNSETTLED, Reason.KEY_EXPIRED, Reason.PAYLOAD_CHANGED]


def obstacle(using: str, action: Action, now: datetime, version: int | None, hashes: Collection[str]) -> Case:
    """An expression: the reason in words, or empty. `hashes` are `version`'s, as it is on disk."""
    rules = [_IN_FLIGHT, *_SETTLED]
    if action is Action.QUARANTINE:
        rules += [_FAILED, (Q(state=State.REVIEW), "it is already in review")]
    elif action is Action.CANCEL:
        rules += [_FAILED, (Q(state=State.UNKNOWN), _IN_DOUBT)]
    elif action is Action.REPLAY:
        rules += [
            (Q(state__in=[*WAITING, State.UNKNOWN]), "it is already on its way"),
            # Quarantine can catch the retry of a message that a provider took and then gave up on.
            (_EVER_ACCEPTED & ~Q(reason=Reason.QUARANTINED), _ACCEPTED),
            (_DOUBTED & Q(reason__in=_UNREPEATABLE), _IN_DOUBT),
            *_unsendable(using, now),
        ]
    else:
        rules += [(_DOUBTED, _IN_DOUBT), (_EVER_ACCEPTED, _ACCEPTED), *_unsendable(using, now)]
        if version:
            rules.append((Q(version=version, template_hash__in=hashes), "it is already on that version"))
    return Case(
        *(When(condition, then=Value(why)) for condition, why in rules),
        default=Value(""),
        output_field=TextField(),
    )


def _unsendable(using: str, now: datetime) -> list[Rule]:
    suppressions = in_force(using, now).filter(address_digest=OuterRef("address_digest"))
    suppressed = Q(Exists(suppressions.exclude(reason__in=MARKETING_ONLY))) | Q(
        Q(purpose=Purpose.MARKETING), Exists(suppressions)
    )
    return [
        (Q(reason=Reason.BAD_DATA), "its template data is faulty"),
        (Q(reason=Reason.INVALID_ADDRESS), "its address is not valid"),
        (Q(reason=Reason.WRONG_REGION), "it is in the wrong region"),
        (Q(erased_at__isnull=False) | Q(context__isnull=True), "its content was erased or pruned"),
        (Q(Exists(FrozenInputs.objects.filter(previous_id=OuterRef("pk")))), "it was resent or reissued"),
        (Q(expires_at__lte=now), "it has expired"),
        (suppressed, "its address is suppressed"),
    ]
