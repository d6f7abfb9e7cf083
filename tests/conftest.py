"""Each run gets its own PostgreSQL and Redis, started when a test first needs them."""

import os
import secrets
from contextlib import contextmanager
from urllib.parse import urlsplit

import hypothesis
import pytest
from django.conf import settings
from django.db import connections

from config import environment
from config.embedded.servers import Postgres, Redis

pytest_plugins = ["tests.fixtures"]

hypothesis.settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("repeatable")

# Processes that tests start run the example project, and must not inherit a real database or provider.
GIVEN = {
    name: os.environ.pop(name, "")
    for name in (
        "DATABASE_URL",
        "REDIS_URL",
        "SMTP_URL",
        "EU_DATABASE_URL",
        "EU_REDIS_URL",
        "NOTIFICATIONS_JSON",
    )
}
os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"


@contextmanager
def given_or_started(variable, make_server):
    if GIVEN[variable]:
        yield GIVEN[variable]
    else:
        with make_server() as server:
            yield server.url


@pytest.fixture(scope="session")
def redis_url():
    with given_or_started("REDIS_URL", Redis) as url:
        yield url


@pytest.fixture(scope="session")
def postgres_url():
    """The server that holds the test databases."""
    with given_or_started("DATABASE_URL", lambda: Postgres(fsync=False)) as url:
        yield url


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgres_url):
    run = secrets.token_hex(4)
    for alias, database in settings.DATABASES.items():
        database.update(environment.database(postgres_url))
        database["TEST"]["NAME"] = f"test_{alias}_{run}"


def url_of_test_database(postgres_url, alias):
    return urlsplit(postgres_url)._replace(path=connections[alias].settings_dict["TEST"]["NAME"]).geturl()


@pytest.fixture
def database_url(transactional_db, postgres_url):
    """The migrated test database, for other processes. The test's own writes really commit."""
    return url_of_test_database(postgres_url, "default")


@pytest.fixture
def eu_database_url(transactional_db, postgres_url):
    """Needs `@pytest.mark.django_db(transaction=True, databases=["default", "eu"])` on the test."""
    return url_of_test_database(postgres_url, "eu")
