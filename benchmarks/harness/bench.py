"""Private servers with fsync on, a fresh database for every run, and interleaved rounds."""

import os
import platform
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import django
import psycopg
import redis
from django.core.management import call_command
from django.db import connections

from benchmarks.harness.table import Figures, Table
from config.embedded.process import Child
from config.embedded.servers import Postgres, Redis

ROOT = Path(__file__).resolve().parents[2]


class InvalidRun(Exception):
    """A contender lost, repeated or never finished its work, so its time means nothing."""


@dataclass(frozen=True)
class Options:
    size: int | None
    rounds: int
    only: str
    latency: int | None
    sweep: bool


@dataclass
class Bench:
    options: Options
    postgres: Postgres
    redis: Redis
    logs: Path

    def describe_machine(self) -> str:
        with psycopg.connect(self.postgres.url) as connection:
            version = connection.info.parameter_status("server_version").split()[0]
        return (
            f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, "
            f"Python {platform.python_version()}, "
            f"Django {django.__version__}, PostgreSQL {version}, fsync on"
        )

    def compare(self, title: str, contenders: Mapping[str, Callable[[], Figures]]) -> Table:
        """Runs the contenders in turn, round after round, so that a noisy minute hurts them alike."""
        table = Table(title, {name: [] for name in contenders if self.options.only in name})
        for _ in range(self.options.rounds):
            for name, runs in table.runs.items():
                self.reset()
                runs.append(contenders[name]())
                figure, value = next(iter(runs[-1].items()))
                print(f"  {name}: {value:,.1f} {figure}", file=sys.stderr)
        return table

    def python(self, *arguments: str, **variables: object) -> Child:
        """A Python process on the benchmark's servers. Use it in a `with` block."""
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        log = self.logs / f"{time.monotonic_ns()}.log"
        return Child([sys.executable, *arguments], log=log, cwd=ROOT, env=environment)

    def reset(self) -> None:
        connections.close_all()
        with psycopg.connect(self.postgres.url, autocommit=True) as connection:
            connection.execute("DROP DATABASE bench WITH (FORCE)")
            self.postgres.create_database("bench", template="migrated")
            connection.execute("CHECKPOINT")
        with redis.Redis.from_url(self.redis.url) as client:
            client.flushall()


@contextmanager
def open_bench(options: Options) -> Iterator[Bench]:
    """Starts the servers and sets Django up in this process, on them."""
    with Postgres() as postgres, Redis() as broker, tempfile.TemporaryDirectory() as logs:
        # A real provider or database in the caller's environment must never get benchmark traffic.
        for name in ("SMTP_URL", "NOTIFICATIONS_JSON", "EU_DATABASE_URL", "EU_REDIS_URL", "DEBUG"):
            os.environ.pop(name, None)
        os.environ.update(
            DJANGO_SETTINGS_MODULE="benchmarks.harness.settings",
            DATABASE_URL=postgres.create_database("bench"),
            REDIS_URL=broker.url,
            RIVAL_MEDIA_ROOT=logs,
        )
        django.setup()
        call_command("migrate", run_syncdb=True, verbosity=0)
        connections.close_all()
        postgres.create_database("migrated", template="bench")
        yield Bench(options, postgres, broker, Path(logs))
