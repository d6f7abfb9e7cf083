"""What the simulator received, against what was committed and what the ledger says."""

import re
from collections import Counter

from django.db.models import Count

from benchmarks.chaos.faults import Fault
from benchmarks.chaos.rig import CONCURRENCY, RELEASE_MARK, Rig
from benchmarks.harness import orders
from notifications.ledger import tallies
from notifications.models import Intent, Observation
from notifications.providers import build_provider
from notifications.states import Source, State

_SENT = (State.SUBMITTED, State.DELIVERED)
# Only our own logger: Celery and gunicorn log tracebacks whenever a fault takes their servers away.
_DEFECT = re.compile(r'"logger": "notifications",.*"traceback": ')


def count_defects(logs: str) -> int:
    return len(_DEFECT.findall(logs))


def judge(rig: Rig, placed: int, faults: list[Fault]) -> list[str]:
    counts = Counter[str]()
    abandoned = set(Observation.objects.filter(source=Source.LEASE).values_list("intent_id", flat=True))
    for account, channel, address in [
        (rig.scenario.email, "email", orders.address),
        (rig.scenario.sms, "sms", orders.phone),
    ]:
        counts.update(_judge_channel(rig, account, channel, set(map(address, range(placed))), abandoned))

    # A crash can leave open at most the attempts that the hosts have in flight.
    crashes = sum(fault.abandons_attempts for fault in faults)
    counts["! more duplicates than crashes can explain"] = max(
        counts["flagged duplicates, after a crash"] - crashes * CONCURRENCY * rig.scenario.hosts, 0
    )
    states = dict(Intent.objects.values_list("state").annotate(Count("pk")))
    tallied = {state: count for (state,), count in tallies.totals("default", ["state"]).items()}
    counts["! counts that differ from the ledger"] = len(states.items() ^ tallied.items())
    logs = rig.logs()
    counts["! addresses in the logs"] = logs.count("@example.com") + logs.count(orders.phone(0)[:6])
    counts["! defects in the logs"] = count_defects(logs)

    print(f"\n{2 * placed:,} intents, {len(faults)} faults, of which {crashes} can abandon an open attempt")
    for name, count in sorted(counts.items()):
        print(f"{count:>9,}  {name.removeprefix('! ')}")
    broken = [f"{count:,} {name[2:]}" for name, count in counts.items() if name.startswith("!") and count]
    if broken:
        print("\nThe processes' last output:\n" + logs[-20_000:])
    return broken


def _judge_channel(
    rig: Rig, account: str, channel: str, committed: set[str], abandoned: set[int]
) -> Counter[str]:
    """A name that starts with "!" counts a broken promise."""
    has_key = build_provider(account).capabilities.key_window is not None
    copies, new_edition = Counter[str](), set()
    for message in rig.simulator[account].received:
        copies[message.destination] += 1
        if RELEASE_MARK.encode() in (message.payload or b"").replace(b"+", b" "):
            new_edition.add(message.destination)
    fields = ("pk", "destination", "state", "reason", "version", "due_at", "possible_duplicate")
    intents = list(Intent.objects.filter(channel=channel).values_list(*fields, named=True))

    counts = Counter[str]()
    counts["! lost"] = len(committed ^ {intent.destination for intent in intents})
    counts["! sent although rolled back"] = len(copies.keys() - committed)
    for intent in intents:
        arrived = copies[intent.destination]
        counts[f"{account}: {intent.state} {intent.reason}".strip()] += 1
        counts["! stuck"] += intent.due_at is not None
        counts["! lost"] += not arrived and intent.due_at is None and intent.state != State.REVIEW
        counts["! sent but recorded as unsent"] += bool(arrived) and intent.state not in (
            *_SENT,
            State.REVIEW,
        )
        counts["! in the wrong version"] += bool(arrived) and (intent.destination in new_edition) != (
            intent.version == 2
        )
        counts["in review, and never arrived"] += not arrived and intent.state == State.REVIEW
        counts["! duplicates at a provider with keys"] += has_key and arrived > 1
        counts["! duplicates that are not flagged"] += arrived > 1 + intent.possible_duplicate
        cause = "a crash" if intent.pk in abandoned else "a provider's lost reply"
        counts[f"flagged duplicates, after {cause}"] += arrived == 2 and intent.possible_duplicate
    return counts
