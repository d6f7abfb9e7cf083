"""A template version's figures, and when they are bad enough to halt its rollout."""

from math import sqrt
from typing import NamedTuple

from notifications.states import WAITING, Reason, State

# A candidate halts with at least this many faults, if their share passes the old version's by the margin.
FEWEST_RENDER_ERRORS, RENDER_ERROR_MARGIN = 3, 0.005
FEWEST_FAILURES, FAILURE_MARGIN = 5, 0.02
# It is looked at every few seconds, so the excess must be this many standard deviations to rule out luck.
DEVIATIONS = 3
FEWEST_TO_COMPARE = 20

UNSENT = WAITING | {State.SENDING, State.UNKNOWN, State.REVIEW}


class Figures(NamedTuple):
    intents: int = 0
    sent: int = 0  # accepted, and not known to have failed
    delivered: int = 0
    failed: int = 0
    render_errors: int = 0

    @property
    def tried(self) -> int:
        return self.sent + self.failed + self.render_errors

    def since(self, earlier: "Figures") -> "Figures":
        return Figures(*(max(0, now - then) for now, then in zip(self, earlier, strict=True)))


def figures_of(counts: dict[tuple[str, str], int]) -> Figures:
    """From counts of intents by state and reason."""

    def total(*states: State) -> int:
        return sum(count for (state, _), count in counts.items() if state in states)

    return Figures(
        intents=sum(counts.values()),
        sent=total(State.SUBMITTED, State.DELIVERED, State.UNCONFIRMED),
        delivered=total(State.DELIVERED),
        # An address that intake refused never met the template.
        failed=total(State.FAILED) - counts.get((State.FAILED, Reason.INVALID_ADDRESS), 0),
        render_errors=sum(
            counts.get((State.REVIEW, reason), 0)
            for reason in (Reason.RENDER_ERROR, Reason.VERSION_UNAVAILABLE)
        ),
    )


def why_halt(candidate: Figures, old: Figures, old_ever: Figures) -> str | None:
    """`old` covers the same time as `candidate`. While it is too little to go by, `old_ever` stands in."""
    usual = old if old.tried >= FEWEST_TO_COMPARE else old_ever
    for what, faults, usual_faults, fewest, margin in (
        (
            "render errors",
            candidate.render_errors,
            usual.render_errors,
            FEWEST_RENDER_ERRORS,
            RENDER_ERROR_MARGIN,
        ),
        ("permanent failures", candidate.failed, usual.failed, FEWEST_FAILURES, FAILURE_MARGIN),
    ):
        usual_share = usual_faults / max(1, usual.tried)
        tolerated = candidate.tried * (usual_share + margin)
        if faults >= fewest and faults > tolerated + DEVIATIONS * sqrt(tolerated):
            return (
                f"{faults} {what} in {candidate.tried} messages, against {usual_share:.1%} on the old version"
            )
    return None
