"""Each version of a type, with its figures beside the others'."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from notifications.catalog import get_type
from notifications.ledger import rollouts
from notifications.ledger.tallies import totals
from notifications.models import Rollout
from notifications.notification_types import templated_types
from notifications.policy.rollouts import UNSENT, Figures, figures_of
from notifications.rendering import template_hashes

Role = Literal["active", "candidate", "halted", "retired", "idle"]


@dataclass(frozen=True)
class VersionReport:
    version: int
    role: Role
    on_disk: bool
    unsent: int  # intents that still need it, however old
    figures: Figures  # since `started_at`, or of all time when there is no candidate


@dataclass(frozen=True)
class RolloutReport:
    type: str
    active_version: int
    candidate_version: int | None
    percent: int
    cohort_size: int
    started_at: datetime | None
    halted_because: str
    versions: list[VersionReport]


def rollout_reports(using: str) -> list[RolloutReport]:
    return [rollout_report(using, name) for name in sorted(templated_types())]


def rollout_report(using: str, type: str) -> RolloutReport:
    kind = get_type(type)
    rollout, on_disk = rollouts.current(using, kind), template_hashes(kind)
    figures = figures_since_start(rollout, all_time_figures(using, type))
    unsent = unsent_by_version(using, type)
    versions = [
        VersionReport(
            version,
            _role(rollout, version),
            version in on_disk,
            unsent.get(version, 0),
            figures.get(version, Figures()),
        )
        for version in sorted({rollout.active_version, *on_disk, *figures})
    ]
    return RolloutReport(
        type,
        rollout.active_version,
        rollout.candidate_version,
        rollout.percent,
        len(rollout.cohort),
        rollout.started_at,
        rollout.halted_because,
        versions,
    )


def all_time_figures(using: str, type: str) -> dict[int, Figures]:
    counts: dict[int, dict[tuple[str, str], int]] = defaultdict(dict)
    for (version, state, reason), count in totals(using, ["version", "state", "reason"], type=type).items():
        counts[version][state, reason] = count
    return {version: figures_of(its_counts) for version, its_counts in counts.items()}


def figures_since_start(rollout: Rollout, all_time: dict[int, Figures]) -> dict[int, Figures]:
    return {
        version: figures.since(Figures(*rollout.baseline.get(str(version), ())))
        for version, figures in all_time.items()
    }


def unsent_by_version(using: str, type: str) -> dict[int, int]:
    counts = totals(using, ["version"], type=type, state__in=UNSENT, pruned=False)
    return {version: count for (version,), count in counts.items()}


def _role(rollout: Rollout, version: int) -> Role:
    if version == rollout.active_version:
        return "active"
    if version in rollout.retired_versions:
        return "retired"
    if version == rollout.candidate_version:
        return "candidate" if rollout.is_running else "halted"
    return "idle"
