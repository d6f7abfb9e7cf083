"""Fixtures for tests that send: a simulator, the pipeline in the test's thread, and real workers."""

import shutil
from datetime import timedelta
from itertools import count

import pytest
import redis
import time_machine
from django.utils import timezone

from notifications import catalog
from notifications.api import NotificationType
from notifications.conf import DEFAULT_REGION
from notifications.simulator import Simulator
from notifications.testing.pipeline import Pipeline
from tests.workers import Workers

ACCOUNTS = {"smtp": "smtp", "resend": "resend", "backup": "resend", "twilio": "twilio"}


@pytest.fixture
def simulator():
    with Simulator(ACCOUNTS) as running:
        yield running


@pytest.fixture
def configure(settings):
    """`configure(KEY=value)` changes keys of NOTIFICATIONS for this test."""

    def change(**keys):
        settings.NOTIFICATIONS = {**settings.NOTIFICATIONS, **keys}

    return change


@pytest.fixture
def clock():
    """`clock(minutes=5)` moves the wall clock forward. It keeps ticking."""
    with time_machine.travel(timezone.now(), tick=True) as traveller:
        yield lambda **span: traveller.shift(timedelta(**span))


@pytest.fixture
def pipeline(db, configure, simulator):
    """`pipeline("resend", "twilio", TIMEOUT=1)` sends through those accounts, on `.drain()`."""
    started = []

    def start(*accounts, region=DEFAULT_REGION, **account_settings):
        if accounts:
            configure(PROVIDERS=simulator.providers(*accounts, **{"LOOKUP_RATE": 10_000, **account_settings}))
        started.append(Pipeline(region))
        return started[-1]

    yield start
    for running in started:
        running.close()


@pytest.fixture
def template_dir(tmp_path, settings, configure):
    """A copy of the marketplace's templates that the test may change, before it renders anything."""
    copy = shutil.copytree(settings.BASE_DIR / "templates", tmp_path / "templates")
    configure(TEMPLATE_DIRS=[copy])
    return copy


@pytest.fixture
def declare(template_dir, configure, monkeypatch):
    """`declare("alert", on_unknown="review")` makes a type like `new_order`, with its templates."""
    monkeypatch.setattr(catalog, "_declared", dict(catalog.declared_types()))

    def declare_type(name, **options):
        like = catalog.get_type("new_order")
        shutil.copytree(template_dir / "new_order", template_dir / name)
        configure(TEMPLATE_DIRS=[template_dir])
        return NotificationType(name, **{"channels": like.channels, "variables": like.variables, **options})

    return declare_type


@pytest.fixture
def workers(database_url, redis_url, settings, configure, tmp_path):
    """`workers("--only", "send", PROVIDERS=...)` starts real processes with this test's NOTIFICATIONS."""
    with redis.Redis.from_url(redis_url) as broker:
        broker.flushdb()
    started, numbers = [], count()

    def start(*arguments, environment=(), **keys):
        configure(**{"BROKER_URL": redis_url, **keys})
        variables = {"DATABASE_URL": database_url, "REDIS_URL": redis_url, **dict(environment)}
        log = tmp_path / f"workers-{next(numbers)}.log"
        started.append(Workers(log, variables, settings.NOTIFICATIONS, arguments))
        return started[-1]

    yield start
    for running in started:
        running.kill()
        print(running.output)
