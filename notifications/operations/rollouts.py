"""Choosing the template version that new intents get. Existing intents always keep theirs."""

import logging
from collections.abc import Iterable
from datetime import datetime

from django.utils import timezone

from notifications.catalog import NotificationType, declared_types, get_type
from notifications.exceptions import ActionRefused, UnknownType
from notifications.identifiers import identifier
from notifications.ledger import rollouts
from notifications.ledger.audit import Staff, audit
from notifications.ledger.suppressions import SYSTEM
from notifications.logs import log_event
from notifications.models import Rollout
from notifications.policy.rollouts import Figures, why_halt
from notifications.rendering import template_hashes
from notifications.reports.rollouts import all_time_figures, figures_since_start, unsent_by_version

LARGEST_COHORT = 1000  # every intake of the type reads the list


def usable_version(using: str, type: str, version: int) -> None:
    """Refuse a version that new intents must not get."""
    kind = _kind(type)
    if obstacle := _obstacle(rollouts.current(using, kind), kind, version):
        raise ActionRefused(obstacle)


def start_rollout(
    using: str, staff: Staff, type: str, version: int, *, percent: int = 0, cohort: Iterable[str] = ()
) -> None:
    """Give `version` to a stable share of recipients and to those listed. If it is running, change who."""
    with rollouts.changing(using, _kind(type)) as rollout:
        usable_version(using, type, version)
        if version == rollout.active_version:
            raise ActionRefused(f"{type} v{version} is already the active version.")
        if rollout.is_running and rollout.candidate_version != version:
            raise ActionRefused(
                f"{type} v{rollout.candidate_version} is being rolled out. Promote it or roll back first."
            )
        action = "widen_rollout" if rollout.is_running else "start_rollout"
        if not rollout.is_running:
            rollouts.point_at(rollout, rollout.active_version)
            rollout.candidate_version, rollout.started_at = version, timezone.now()
            rollout.baseline = all_time_figures(using, type)
        _set_audience(rollout, percent, cohort)
        audit(using, staff, action, type=type, version=version, percent=percent, cohort=len(rollout.cohort))


def widen(
    using: str, staff: Staff, type: str, *, percent: int | None = None, cohort: Iterable[str] = ()
) -> None:
    """Set the running candidate's share, and add to its list. Its figures carry on."""
    with rollouts.changing(using, _kind(type)) as rollout:
        version = _running_candidate(rollout)
        _set_audience(rollout, rollout.percent if percent is None else percent, [*rollout.cohort, *cohort])
        details = {"version": version, "percent": rollout.percent, "cohort": len(rollout.cohort)}
        audit(using, staff, "widen_rollout", type=type, **details)


def promote(using: str, staff: Staff, type: str) -> int:
    """Make the running candidate the active version, and return it."""
    with rollouts.changing(using, _kind(type)) as rollout:
        version = _running_candidate(rollout)
        usable_version(using, type, version)
        rollout.previous_version = rollout.active_version
        rollouts.point_at(rollout, version)
        audit(using, staff, "promote", type=type, version=version, previous=rollout.previous_version)
    return version


def roll_back(using: str, staff: Staff, type: str, version: int | None = None) -> int:
    """Drop the candidate or, if there is none, go back a version. Returns the version now active."""
    kind = _kind(type)
    with rollouts.changing(using, kind) as rollout:
        left = rollout.candidate_version or rollout.active_version
        if version is None:
            version = rollout.active_version if rollout.candidate_version else _earlier_version(rollout, kind)
        if version != rollout.active_version:
            usable_version(using, type, version)
            rollout.previous_version = None
        elif rollout.candidate_version is None:
            raise ActionRefused(f"{type} v{version} is already the active version.")
        rollouts.point_at(rollout, version)
        audit(using, staff, "roll_back", type=type, version=version, previous=left)
    return version


def retire(using: str, staff: Staff, type: str, version: int) -> None:
    """Bar a version from new intents for good, so that its files can be deleted."""
    kind = _kind(type)
    with rollouts.changing(using, kind) as rollout:
        name = f"{type} v{version}"
        if version == rollout.active_version or (rollout.is_running and version == rollout.candidate_version):
            raise ActionRefused(f"New intents still get {name}. Move them to another version first.")
        if version not in {*template_hashes(kind), *all_time_figures(using, type)}:
            raise ActionRefused(f"There is no {name}.")
        # In this order, so that an intake cannot commit unseen between the two.
        if rollouts.older_intake_is_open(using, kind):
            raise ActionRefused(
                f"A transaction that is still open may have chosen {name}. Try again shortly."
            )
        if unsent := unsent_by_version(using, type).get(version):
            raise ActionRefused(
                f"Unsent intents still need {name}: {unsent:,}. Let them go out, or reissue or cancel them."
            )
        rollout.retired_versions = sorted({*rollout.retired_versions, version})
        audit(using, staff, "retire", type=type, version=version)


def halt_failing(using: str, now: datetime) -> None:
    """Stop giving out any candidate that does markedly worse than the active version."""
    for seen in Rollout.objects.using(using).filter(candidate_version__isnull=False, halted_because=""):
        kind = declared_types().get(seen.type)
        if not kind or kind.version != seen.declared_version or not _why_halt(using, seen):
            continue
        with rollouts.changing(using, kind) as rollout:
            if why := _why_halt(using, rollout):
                rollouts.close_candidate(rollout, why)
                ids = {"type": rollout.type, "version": rollout.candidate_version}
                audit(using, Staff(SYSTEM, why), "halt_rollout", intent_id=None, **ids)
                log_event(logging.ERROR, "rollout.halted", exc_info=None, **ids)


def _why_halt(using: str, rollout: Rollout) -> str | None:
    if not rollout.is_running:
        return None
    ever = all_time_figures(using, rollout.type)
    lately, old, none = figures_since_start(rollout, ever), rollout.active_version, Figures()
    return why_halt(lately.get(_running_candidate(rollout), none), lately.get(old, none), ever.get(old, none))


def _kind(type: str) -> NotificationType:
    try:
        return get_type(type)
    except UnknownType as error:
        raise ActionRefused(str(error)) from None


def _obstacle(rollout: Rollout, kind: NotificationType, version: int) -> str | None:
    if version in rollout.retired_versions:
        return f"{kind.name} v{version} is retired."
    deployed = template_hashes(kind).get(version, {})
    if missing := [channel for channel in kind.channels if channel not in deployed]:
        return f"{kind.name} v{version} has no {' or '.join(missing)} template here. Deploy it first."
    return None


def _running_candidate(rollout: Rollout) -> int:
    if rollout.candidate_version is None:
        raise ActionRefused(f"No version of {rollout.type} is being rolled out.")
    if rollout.halted_because:
        raise ActionRefused(
            f"{rollout.type} v{rollout.candidate_version} halted: {rollout.halted_because}. "
            "Start its rollout again if that was not its fault."
        )
    return rollout.candidate_version


def _set_audience(rollout: Rollout, percent: int, cohort: Iterable[str]) -> None:
    ids = sorted({identifier(text.strip(), "cohort") for text in cohort if text.strip()})
    if not 0 <= percent <= 100 or not (percent or ids):
        raise ActionRefused("Give a percentage from 1 to 100, or a list of recipient ids.")
    if len(ids) > LARGEST_COHORT:
        raise ActionRefused(f"A list holds at most {LARGEST_COHORT:,} recipients. Use a percentage for more.")
    rollout.percent, rollout.cohort = percent, ids


def _earlier_version(rollout: Rollout, kind: NotificationType) -> int:
    earlier = sorted(version for version in template_hashes(kind) if version < rollout.active_version)
    for version in (rollout.previous_version, *reversed(earlier)):
        if version and version != rollout.active_version and not _obstacle(rollout, kind, version):
            return version
    raise ActionRefused(f"{kind.name} has no earlier version to go back to.")
