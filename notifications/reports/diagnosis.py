"""Whose fault it is, in a sentence.

Beat ticks the relay and maintenance workers each second. The relay records beat's heartbeat, and sends the
other queues their canaries. So silence spreads downstream, and the first silent link is the one to name.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from notifications.exceptions import BrokerUnavailable
from notifications.queues.probing import messages_waiting
from notifications.reports.accounts import Account
from notifications.reports.objective import Period
from notifications.reports.status import Heartbeats, silent_among
from notifications.reports.waiting import Wait
from notifications.reports.wording import why
from notifications.states import BEAT, Cause, Queue

# Sooner than the canaries are missed, or a stopped beat would first be taken for stopped workers.
TICKS_MISSED_AFTER = 10.0
BEHIND_AFTER: dict[str, float] = {Queue.SEND: 60, Queue.RETRY: 300, Queue.POLL: 900, Queue.MAINTENANCE: 900}

Fault = Literal["none", "broker", "beat", "workers", "provider", "hold"]


@dataclass(frozen=True)
class Diagnosis:
    fault: Fault
    sentence: str
    next_step: str = ""


def diagnose(
    region: str, heartbeats: Heartbeats, accounts: Sequence[Account], waits: Sequence[Wait], lately: Period
) -> Diagnosis:
    return (
        _of_ticks(region, heartbeats)
        or _of_workers(silent_among(heartbeats))
        or _of_providers(accounts)
        or _of_backlog(accounts, waits, lately)
        or Diagnosis("none", "Beat, the broker and our workers are answering, and no provider is failing.")
    )


def _of_ticks(region: str, heartbeats: Heartbeats) -> Diagnosis | None:
    ages = {name: math.inf if age is None else age for name, age in heartbeats.items()}
    if ages[BEAT] <= TICKS_MISSED_AFTER:
        return None
    try:
        unread = messages_waiting(region, Queue.RELAY)
    except BrokerUnavailable:
        return Diagnosis(
            "broker",
            "The broker is at fault: it does not answer, so no work reaches the workers.",
            "Bring Redis back, even empty. Everything is safe in PostgreSQL, and sending resumes by itself.",
        )
    if min(ages.values()) == math.inf:
        return Diagnosis(
            "workers", "Our workers have never run here.", "Start `manage.py notifications run`."
        )
    if ages[Queue.MAINTENANCE] <= TICKS_MISSED_AFTER:
        return _of_workers([Queue.RELAY])
    if unread and ages[Queue.RELAY] > TICKS_MISSED_AFTER:
        return _of_workers([Queue.RELAY, Queue.MAINTENANCE])
    return Diagnosis(
        "beat",
        "Beat is at fault: the broker answers but no ticks arrive, so retries, polls and recovery wait.",
        "Start `manage.py notifications run --only beat`, or your own beat. Any worker that stopped with it "
        "shows here next.",
    )


def _of_workers(silent: Sequence[str]) -> Diagnosis | None:
    if not silent:
        return None
    return Diagnosis(
        "workers",
        f"Our workers are at fault: nothing is working on {', '.join(silent)}.",
        f"Read their log, then start `manage.py notifications run --only {' '.join(silent)}`.",
    )


def _of_providers(accounts: Sequence[Account]) -> Diagnosis | None:
    if not (tripped := [account for account in accounts if account.condition == "tripped"]):
        return None
    causes = "; ".join(f"{account.name} is out of use ({why(account.cause)})" for account in tripped)
    return Diagnosis(
        "provider",
        f"The provider is at fault: {causes}.",
        "Check the account's credentials, sender and billing. Its work waits and spends no attempts."
        if any(account.cause == Cause.ACCOUNT for account in tripped)
        else "Check its status page. It is being probed, and sending resumes by itself.",
    )


def _of_backlog(accounts: Sequence[Account], waits: Sequence[Wait], lately: Period) -> Diagnosis | None:
    behind = [wait for wait in waits if wait.age > BEHIND_AFTER[wait.queue]]
    # Patient types may queue for long and still be on time.
    if behind := [wait for wait in behind if wait.queue != Queue.SEND or lately.overdue]:
        worst = max(behind, key=lambda wait: wait.age / BEHIND_AFTER[wait.queue])
        delay = f"the {worst.queue} queue is {worst.age:,.0f} s behind on {worst.channel}"
        for account in accounts:
            if account.channel == worst.channel and account.condition in ("throttled", "recovering"):
                return Diagnosis(
                    "provider",
                    f"The provider is the limit: {account.name} is {account.condition}, and {delay}.",
                    "Urgent sends go first. If it lasts, ask for a higher quota or add a second provider.",
                )
        return Diagnosis(
            "workers",
            f"Our workers are running but not keeping up: {delay}.",
            "Raise the provider's RATE or CONCURRENCY if its quota allows, or add workers.",
        )
    if held := sorted({wait.queue for wait in waits if wait.held_age}):
        sentence = f"Nothing is broken, but a pause is holding work on {', '.join(held)}."
        return Diagnosis("hold", sentence, "Resume when its reason has passed.")
    if lately.overdue:
        return Diagnosis(
            "provider",
            f"Our side is keeping up, but providers have yet to accept {lately.overdue:,} overdue.",
            "They are being retried. The list of retrying intents gives each one's reason.",
        )
    return None
