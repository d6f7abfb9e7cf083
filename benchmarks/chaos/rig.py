"""The servers and processes that the faults act on."""

import json
import os
import re
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import django
from django.core.management import call_command

from benchmarks.chaos.pooler import PgBouncer
from benchmarks.harness.bench import ROOT
from config.embedded.process import LOOPBACK, Child, free_port
from config.embedded.servers import Postgres, Redis
from notifications.simulator import Simulator

CONCURRENCY = 40
RELEASE_MARK = "Second edition"


@dataclass(frozen=True)
class Scenario:
    email: str
    sms: str
    hosts: int
    pooled: bool
    intents: int
    faults: int
    seed: int = 1
    lease: float = 30
    gap: float = 4

    @property
    def seconds(self) -> float:
        return self.faults * self.gap


@dataclass
class Rig:
    scenario: Scenario
    stack: ExitStack
    directory: Path
    postgres: Postgres
    redis: Redis
    simulator: Simulator
    notifications: dict
    hosts: list[Child] = field(default_factory=list)

    def python(self, *arguments: str, templates: str = "old") -> Child:
        setting = self.notifications | {"TEMPLATE_DIRS": [str(self.directory / templates)]}
        child = Child(
            [sys.executable, *arguments],
            log=self.directory / f"{time.monotonic_ns()}.log",
            cwd=ROOT,
            env=os.environ | {"NOTIFICATIONS_JSON": json.dumps(setting)},
        )
        return self.stack.enter_context(child)

    def start_host(self, *arguments: str, templates: str = "old") -> Child:
        return self.python("manage.py", "notifications", "run", *arguments, templates=templates)

    def latest_pids(self, host: int, role: str) -> list[int]:
        announced = re.findall(
            rf"^started {role} (\d+) .* pid (\d+)$", self.hosts[host].log.read_text(), re.M
        )
        return [int(pid) for pid in dict(announced).values()]

    def logs(self) -> str:
        return "".join(log.read_text() for log in sorted(self.directory.glob("*.log")))


@contextmanager
def open_rig(scenario: Scenario) -> Iterator[Rig]:
    """Starts everything, and sets Django up in this process, which plays the shop."""
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        database = stack.enter_context(PgBouncer(postgres)) if scenario.pooled else postgres
        accounts = {kind: kind for kind in (scenario.email, scenario.sms)}
        simulator = stack.enter_context(Simulator(accounts, latency=0.02))
        web_port = free_port()
        providers = simulator.providers(CONCURRENCY=CONCURRENCY, TIMEOUT=3, LOOKUP_RATE=1000)
        for name in accounts.keys() - {"smtp"}:
            providers[name]["WEBHOOK_URL"] = f"http://{LOOPBACK}:{web_port}/notifications/webhooks/{name}/"
        notifications = {
            "PROVIDERS": providers,
            "LEASE": scenario.lease,
            "POLL_INTERVALS": [scenario.gap],
            "RECONCILE_FOR": scenario.lease,
        }
        _write_templates(directory)
        for name in ("SMTP_URL", "EU_DATABASE_URL", "EU_REDIS_URL", "SENTRY_DSN", "DEBUG"):
            os.environ.pop(name, None)
        os.environ.update(
            DJANGO_SETTINGS_MODULE="config.settings",
            DATABASE_URL=database.url,
            REDIS_URL=redis.url,
            SECRET_KEY=secrets.token_hex(32),
            # The shop has the new version from the start, and uses it once the rollout says so.
            NOTIFICATIONS_JSON=json.dumps(notifications | {"TEMPLATE_DIRS": [str(directory / "new")]}),
        )
        django.setup()
        call_command("migrate", verbosity=0)
        rig = Rig(scenario, stack, directory, postgres, redis, simulator, notifications)
        rig.python("-m", "gunicorn", "config.wsgi", f"--bind={LOOPBACK}:{web_port}", "--no-control-socket")
        rig.hosts += [rig.start_host() for _ in range(scenario.hosts)]
        for host in rig.hosts:
            host.wait_until(lambda host=host: "started maintenance" in host.log.read_text())
        yield rig


def _write_templates(directory: Path) -> None:
    for name in ("old", "new"):
        shutil.copytree(ROOT / "templates", directory / name)
    second = shutil.copytree(directory / "new/new_order/v1", directory / "new/new_order/v2")
    for part in ("email.subject.txt", "sms.txt"):
        (second / "en" / part).write_text(f"{RELEASE_MARK}: order {{{{ order_id }}}}")
