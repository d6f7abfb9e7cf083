"""Where an intent stands, in a sentence, and what to do about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.utils import timezone

from notifications.conf import settings
from notifications.ledger.holds import holds_in_force, unreleased
from notifications.models import Intent
from notifications.policy.holds import Scope, hold_on
from notifications.providers.lanes import accounts_for
from notifications.reports.status import tripped_providers
from notifications.reports.wording import NOUNS, PASSING, REASONS, mask_within, why
from notifications.states import WAITING, Reason, State


class Verdict(NamedTuple):
    sentence: str
    next_step: str


_STANDING: dict[str, Verdict] = {
    State.PENDING: Verdict("is waiting to be sent", "If it stays so, have on-call check the workers."),
    State.QUEUED: Verdict("is about to be sent", "If it stays so, have on-call check the workers."),
    State.SENDING: Verdict("is being sent to {provider} now", "Look again in a minute."),
    State.RETRYING: Verdict("has not been sent yet", "It will be tried again by itself."),
    State.UNKNOWN: Verdict(
        "may have reached {provider}, and is being reconciled", "Wait: a resend could double it."
    ),
    State.SUBMITTED: Verdict("was accepted by {provider}, and a receipt is awaited", "Wait for the receipt."),
    State.DELIVERED: Verdict(
        "was delivered", "Delivered is not read: ask them to look in spam or filters too."
    ),
    State.FAILED: Verdict("failed", ""),
    State.UNCONFIRMED: Verdict("was accepted by {provider}, and is unconfirmed", ""),
    State.REVIEW: Verdict("needs a person", ""),
    State.SUPPRESSED: Verdict("was not sent", ""),
    State.SKIPPED: Verdict("was not sent", ""),
    State.EXPIRED: Verdict("was not sent", ""),
    State.CANCELLED: Verdict("was not sent", ""),
}
_NO_RECEIPTS = Verdict("was accepted by {provider}, which gives no receipts", "Ask them to look in spam too.")


def verdict_on(intent: Intent) -> Verdict:
    return verdicts_on([intent])[0]


def verdicts_on(intents: Sequence[Intent]) -> list[Verdict]:
    """For intents of one database, in a fixed number of queries."""
    if not intents:
        return []
    obstacles = _Obstacles(intents[0]._state.db or "")
    return [_verdict(intent, obstacles.delay_of(intent)) for intent in intents]


def _verdict(intent: Intent, delay: Verdict | None) -> Verdict:
    if (intent.state, intent.reason) == (State.UNCONFIRMED, Reason.UNSETTLED):
        closed = f"The {NOUNS[intent.channel]} may have reached {intent.provider}, and staff closed it."
        return Verdict(closed, REASONS[intent.reason][1])
    standing = (
        _NO_RECEIPTS if intent.state == State.SUBMITTED and intent.finished_at else _STANDING[intent.state]
    )
    sentence = f"The {NOUNS[intent.channel]} {standing.sentence.format(provider=intent.provider)}"
    next_step = standing.next_step
    if intent.reason:
        sentence += f": {why(intent.reason)}"
        if intent.reason in REASONS and intent.state != State.UNKNOWN:
            next_step = REASONS[intent.reason][1]
        if intent.reason in PASSING and intent.state not in {*WAITING, State.SENDING, State.UNKNOWN}:
            next_step = "Nothing more will be tried. Resend it if it still matters."
    sentence += f" ({intent.note.rstrip('.')})." if intent.note else "."
    if intent.possible_duplicate:
        sentence += " It was sent again after an unknown outcome, so it may arrive twice."
    if delay:
        return Verdict(f"{sentence} {delay.sentence}", delay.next_step)
    return Verdict(sentence, next_step)


@dataclass
class _Obstacles:
    """What keeps due work from moving, beyond its own state."""

    using: str

    @cached_property
    def _scopes(self) -> list[Scope]:
        return holds_in_force(self.using)

    @cached_property
    def _hold_reasons(self) -> dict[int | None, str]:
        return dict(unreleased(self.using).values_list("pk", "reason"))

    @cached_property
    def _tripped(self) -> dict[str, str]:
        return tripped_providers(self.using)

    def delay_of(self, intent: Intent) -> Verdict | None:
        if not intent.due_at or intent.finished_at or intent.state == State.SENDING:
            return None
        hold_id = intent.held_by or hold_on(intent, self._scopes, intent.queue, intent.provider)
        if hold_id and (reason := self._hold_reasons.get(hold_id)):
            paused = f"It is paused: {mask_within(reason).rstrip('.')}."
            return Verdict(paused, "It goes on when on-call resumes it.")
        if intent.state in WAITING and intent.due_at <= timezone.now() and self._tripped:
            accounts = accounts_for(settings().region_of(self.using), intent.lane)
            if accounts and all(name in self._tripped for name in accounts):
                out = " ".join(f"{name} is out of use: {why(self._tripped[name])}." for name in accounts)
                return Verdict(out, "It goes out when a provider works again.")
        return None
