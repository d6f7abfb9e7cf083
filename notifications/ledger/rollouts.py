"""Reading and moving a type's version pointer."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models.functions import Now
from django.db.transaction import atomic

from notifications.catalog import NotificationType
from notifications.ledger.sql import fetch
from notifications.models import Rollout

# Locking the pointer would make checkout wait, so this only looks for intakes that may have read an older
# one. The second allows for the time between a move and its commit.
_OLDER_INTAKE = """
    SELECT EXISTS(
        SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE datname = current_database() AND pid <> pg_backend_pid()
            AND relation = 'notifications_frozeninputs'::regclass AND mode = 'RowExclusiveLock'
            AND xact_start < coalesce(%(moved_at)s::timestamptz + interval '1 second', now()))
"""


def current(using: str, kind: NotificationType) -> Rollout:
    """The pointer as intake sees it. It is not saved."""
    rollout = Rollout.objects.using(using).filter(type=kind.name).first()
    return _as_declared(rollout or Rollout(type=kind.name, **_pointer_in_code(kind)), kind)


@contextmanager
def changing(using: str, kind: NotificationType) -> Iterator[Rollout]:
    """The pointer, locked against other changes, and saved when the block ends."""
    with atomic(using):
        rollouts = Rollout.objects.using(using).select_for_update()
        rollout = _as_declared(
            rollouts.get_or_create(type=kind.name, defaults=_pointer_in_code(kind))[0], kind
        )
        yield rollout
        rollout.save(using=using)


def point_at(rollout: Rollout, version: int) -> None:
    """Give every new intent that version."""
    rollout.active_version, rollout.candidate_version = version, None
    rollout.started_at, rollout.baseline = None, {}
    close_candidate(rollout, "")


def close_candidate(rollout: Rollout, because: str) -> None:
    rollout.percent, rollout.cohort, rollout.halted_because, rollout.moved_at = 0, [], because, Now()


def older_intake_is_open(using: str, kind: NotificationType) -> bool:
    pointer = Rollout.objects.using(using).filter(type=kind.name, declared_version=kind.version)
    moved_at = pointer.values_list("moved_at", flat=True).first()
    return bool(fetch(using, _OLDER_INTAKE, {"moved_at": moved_at})[0][0])


def _pointer_in_code(kind: NotificationType) -> dict[str, int]:
    return {"declared_version": kind.version, "active_version": kind.version}


def _as_declared(rollout: Rollout, kind: NotificationType) -> Rollout:
    if rollout.declared_version != kind.version:
        if rollout.active_version != kind.version:
            rollout.previous_version = rollout.active_version
        rollout.declared_version = kind.version
        rollout.retired_versions = [
            version for version in rollout.retired_versions if version != kind.version
        ]
        point_at(rollout, kind.version)
    return rollout
