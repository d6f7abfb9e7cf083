"""Quarantine, cancel, replay and reissue by selection, at any size.

An action walks its selection in id order. Each step commits a small group together with the cursor,
so whoever takes the next step, a worker or the command line, carries on from exactly there.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Min, QuerySet
from django.db.transaction import atomic
from django.utils import timezone

from notifications.catalog import get_type
from notifications.exceptions import ActionRefused, NotificationsError
from notifications.ledger import actions
from notifications.ledger.audit import Staff, audit
from notifications.ledger.obstacles import obstacle
from notifications.ledger.outcomes import amend
from notifications.ledger.selections import Selection
from notifications.ledger.snapshots import lock_snapshots
from notifications.ledger.sql import transaction
from notifications.models import BulkAction
from notifications.models.actions import Action
from notifications.operations import resending, reviewing, rollouts, scopes
from notifications.operations.cancelling import closure
from notifications.operations.reviewing import review_groups
from notifications.rendering import template_hashes

__all__ = [
    "GROUP",
    "Action",
    "Preview",
    "Selection",
    "advance",
    "advance_bulk_actions",
    "preview",
    "review_groups",
    "start",
    "stop",
]

GROUP = 1000  # intents changed in one transaction
STRIDE = 20_000  # ids searched in one step, so that a sparse selection makes no long transaction


@dataclass(frozen=True)
class Preview:
    would_change: int
    left_alone: dict[str, int]  # why: how many

    @property
    def total(self) -> int:
        return self.would_change + sum(self.left_alone.values())


def preview(using: str, action: str, selection: Selection, version: int | None = None) -> Preview:
    """The dry run. It writes nothing."""
    selection = _checked(using, action, selection, version)
    judged = _judged(using, Action(action), selection, version, timezone.now())
    counts = dict(judged.values_list("obstacle").annotate(count=Count("pk")).order_by("-count", "obstacle"))
    return Preview(counts.pop("", 0), counts)


def start(
    using: str, staff: Staff, action: str, selection: Selection, version: int | None = None
) -> BulkAction:
    """Record the action on the intents that exist now. The maintenance queue or `advance` carries it out."""
    if action == Action.REISSUE and version is None:
        raise ActionRefused("Name the version to reissue on.")
    selection, now = _checked(using, action, selection, version), timezone.now()
    found = selection.queryset(using).aggregate(total=Count("pk"), first=Min("pk"), last=Max("pk"))
    if not found["total"]:
        raise ActionRefused("No intent matches the selection.")
    with transaction(using):
        bulk = actions.open_action(
            using,
            action=action,
            selection=selection.as_json(),
            version=version,
            reason=staff.reason,
            created_by=staff.name,
            created_at=now,
            total=found["total"],
            cursor=found["first"] - 1,
            last_id=found["last"],
        )
        audit(using, staff, f"bulk_{action}", bulk_action=bulk.pk, selected=bulk.total, version=version)
    return bulk


def advance(using: str, bulk_id: int) -> BulkAction:
    """Take one step, after any that someone else is taking. Repeat until `finished_at` is set."""
    with transaction(using):
        bulk = _locked(using, bulk_id)
        if not bulk.finished_at:
            now = timezone.now()
            try:
                with atomic(using):
                    _step(using, bulk, now)
            except NotificationsError as error:  # such as a version that was retired meanwhile
                actions.record_stop(using, bulk, str(error), now)
    return bulk


def advance_bulk_actions(using: str, now: datetime) -> bool:
    """One step of the oldest action, so that a replay cannot overtake the quarantine before it."""
    oldest = BulkAction.objects.using(using).filter(finished_at__isnull=True).order_by("pk").first()
    if oldest:
        advance(using, oldest.pk)
    return oldest is not None


def stop(using: str, staff: Staff, bulk_id: int) -> BulkAction:
    """End it where it is. What it has changed stays changed."""
    with atomic(using):
        bulk = _locked(using, bulk_id)
        if bulk.finished_at:
            raise ActionRefused(f"Bulk action {bulk_id} has already ended.")
        actions.record_stop(using, bulk, f"Stopped by {staff.name}: {staff.reason}", timezone.now())
        audit(using, staff, "stop_bulk_action", bulk_action=bulk.pk, changed=bulk.changed)
    return bulk


def _locked(using: str, bulk_id: int) -> BulkAction:
    if not (bulk := BulkAction.objects.using(using).select_for_update().filter(pk=bulk_id).first()):
        raise ActionRefused(f"No bulk action has the id {bulk_id}.")
    return bulk


def _checked(using: str, action: str, selection: Selection, version: int | None) -> Selection:
    """The selection, with its one type named if it is to be reissued."""
    if action not in set(Action):
        raise ActionRefused(f"Name an action: {', '.join(Action)}.")
    scopes.check_selection(using, selection)
    if version is not None and action != Action.REISSUE:
        raise ActionRefused("Only a reissue takes a version to move to.")
    if version is not None:
        selection = replace(selection, type=selection.type or _only_type(using, selection))
        rollouts.usable_version(using, selection.type, version)
    return selection


def _only_type(using: str, selection: Selection) -> str:
    types = sorted(selection.queryset(using).values_list("type", flat=True).distinct())
    if not types:
        raise ActionRefused("No intent matches the selection.")
    if len(types) > 1:
        raise ActionRefused(f"Each type numbers its own versions, so select one of: {', '.join(types)}.")
    return str(types[0])


def _judged(
    using: str, action: Action, selection: Selection, version: int | None, now: datetime
) -> QuerySet[Any]:
    """The selected intents, each with its `obstacle`."""
    hashes = () if version is None else template_hashes(get_type(selection.type))[version].values()
    return selection.queryset(using).annotate(obstacle=obstacle(using, action, now, version, hashes))


def _step(using: str, bulk: BulkAction, now: datetime) -> None:
    selection = Selection.from_json(bulk.selection)
    if bulk.version is not None:
        rollouts.usable_version(using, selection.type, bulk.version)
    judged = _judged(using, Action(bulk.action), selection, bulk.version, now)
    until = min(bulk.cursor + STRIDE, bulk.last_id)
    ahead = judged.filter(pk__gt=bulk.cursor, pk__lte=until).order_by("pk")
    group = dict(ahead.values_list("pk", "obstacle")[:GROUP])
    # Workers move these rows too, so what counts is the second look, under the lock.
    wanted = [intent_id for intent_id, why in group.items() if not why]
    lock_snapshots(using, wanted)
    group |= dict.fromkeys(wanted, "it no longer matches the selection")
    group |= judged.filter(pk__in=wanted).values_list("pk", "obstacle")
    changing = [intent_id for intent_id, why in group.items() if not why]
    if changing:
        _apply(using, bulk, changing, now)
    cursor = max(group) if len(group) == GROUP else until
    actions.record_step(using, bulk, cursor, changing, Counter(filter(None, group.values())), now)


def _apply(using: str, bulk: BulkAction, ids: Collection[int], now: datetime) -> None:
    if bulk.version is not None:
        resending.reissue(using, ids, bulk.version, now)
    elif bulk.action == Action.REPLAY:
        reviewing.replay(using, ids, now)
    elif bulk.action == Action.QUARANTINE:
        reviewing.quarantine(using, ids)
    else:
        amend(using, ids, closure)
