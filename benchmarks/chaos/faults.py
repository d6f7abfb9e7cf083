"""The faults. Each is a generator that yields how many seconds to wait before it goes on."""

import os
import random
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import psycopg
import redis

from benchmarks.chaos.rig import Rig
from benchmarks.chaos.shop import persist
from notifications.models import Rollout
from notifications.simulator import Answer
from notifications.states import ROLES

Steps = Iterator[float]


class Fault(NamedTuple):
    name: str
    needs: str  # two faults that need the same thing never overlap
    steps: Callable[[Rig, random.Random], Steps]
    abandons_attempts: bool = False


def _signal_one(rig: Rig, dice: random.Random, role: str, number: signal.Signals) -> int:
    pid = dice.choice(rig.latest_pids(dice.randrange(len(rig.hosts)), role))
    with suppress(ProcessLookupError):  # killed a moment ago, and not yet replaced
        os.kill(pid, number)
    return pid


def kill(role: str, rig: Rig, dice: random.Random) -> Steps:
    _signal_one(rig, dice, role, signal.SIGKILL)
    yield 1.5


def freeze(role: str, rig: Rig, dice: random.Random) -> Steps:
    pid = _signal_one(rig, dice, role, signal.SIGSTOP)
    yield rig.scenario.lease * 1.2
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGCONT)


def second_beat(rig: Rig, dice: random.Random) -> Steps:
    beat = rig.start_host("--only", "beat")
    yield rig.scenario.gap * 3
    beat.stop()


def flush_redis(rig: Rig, dice: random.Random) -> Steps:
    with redis.Redis.from_url(rig.redis.url) as client:
        client.flushall()
    yield 0


def restart(server: str, rig: Rig, dice: random.Random) -> Steps:
    getattr(rig, server).stop()
    yield rig.scenario.gap / 2
    getattr(rig, server).start()


def freeze_redis(rig: Rig, dice: random.Random) -> Steps:
    rig.redis.freeze()
    yield rig.scenario.gap * 1.5
    rig.redis.thaw()


def crash_postgres(rig: Rig, dice: random.Random) -> Steps:
    rig.postgres.child.process.send_signal(signal.SIGQUIT)  # no checkpoint: it must recover from its log
    yield from restart("postgres", rig, dice)


def cut_connections(rig: Rig, dice: random.Random) -> Steps:
    with psycopg.connect(rig.postgres.url) as connection:
        connection.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
    yield 0


def misbehave(channel: str, answer: Answer, rig: Rig, dice: random.Random) -> Steps:
    account = getattr(rig.scenario, channel)
    share = 1.0 if answer in (Answer.DOWN, Answer.RATE_LIMIT) else 0.1
    rig.simulator.set_fault(account, answer, share=share, seed=dice.randrange(1000))
    yield rig.scenario.gap / 2
    rig.simulator.set_fault(account, None)


def deploy(rig: Rig, dice: random.Random) -> Steps:
    """The shop starts asking for a template version before any worker has it."""
    pointer = {"declared_version": 1, "active_version": 2}
    persist(lambda: Rollout.objects.update_or_create(type="new_order", defaults=pointer))
    for number, old in enumerate(rig.hosts):
        new = rig.start_host(templates="new")
        yield rig.scenario.gap
        new.wait_until(lambda new=new: "started maintenance" in new.log.read_text())
        rig.hosts[number] = new
        old.process.terminate()


_ANSWERS = (
    Answer.HANG,
    Answer.RESET,
    Answer.LOSE_REPLY,
    Answer.RATE_LIMIT,
    Answer.SERVER_ERROR,
    Answer.RUBBISH,
    Answer.DOWN,
)
FAULTS = [
    *(
        Fault(f"kill {role}", f"kill {role}", partial(kill, role), role in ("send", "retry"))
        for role in ROLES
    ),
    *(
        Fault(f"freeze {role} past its lease", "freeze", partial(freeze, role), True)
        for role in ("send", "retry")
    ),
    Fault("two beats", "beat", second_beat),
    Fault("flush Redis", "redis", flush_redis),
    Fault("restart Redis", "redis", partial(restart, "redis")),
    Fault("freeze Redis", "redis", freeze_redis),
    Fault("restart PostgreSQL", "postgres", partial(restart, "postgres"), True),
    Fault("crash PostgreSQL", "postgres", crash_postgres, True),
    Fault("cut database connections", "postgres", cut_connections, True),
    *(
        Fault(f"{channel} provider: {answer}", channel, partial(misbehave, channel, answer))
        for channel in ("email", "sms")
        for answer in _ANSWERS
    ),
    Fault("rolling deploy", "postgres", deploy),
]


def deal(dice: random.Random, count: int) -> list[Fault]:
    """Whole shuffled decks, so that every fault comes once before any comes twice."""
    decks = [dice.sample(FAULTS, len(FAULTS)) for _ in range(count // len(FAULTS) + 1)]
    return [fault for deck in decks for fault in deck][:count]
