"""Two regions on two PostgreSQL servers and two brokers. Each region's host knows only its own."""

import re
import subprocess
from base64 import b64decode
from io import StringIO

import pytest
import redis
from django.core.management import CommandError, call_command
from django.db import connections
from django.utils import timezone

from config import environment
from config.embedded.programs import postgres_directory
from config.embedded.servers import Postgres, Redis
from notifications.api import Notice, Recipient, notify_many, privacy
from notifications.ledger.audit import Staff
from notifications.models import Intent
from notifications.operations.suppressions import add_suppression
from notifications.reports.status import status_of
from tests.commands import command
from tests.privacy.traces import traces
from tests.shop import ORDER, count, order_notice, standing, wait_for
from tests.workers import Workers

pytestmark = [pytest.mark.full, pytest.mark.django_db(transaction=True, databases=["default", "eu"])]

PLANTED = ("greta", "falkenrath", "nebelmeer")
LOAD = 1000


def eu_notice(number, email=None):
    to = Recipient(f"seller:{number}", email or f"greta{number}@example.de", name="Falkenrath", region="eu")
    return Notice("new_order", event=f"order:{number}", to=to, context=ORDER | {"listing_title": "Nebelmeer"})


def eu_count(**filters):
    return Intent.objects.using("eu").filter(channel="email", **filters).count()


def pg_dump(url):
    run = subprocess.run([postgres_directory() / "pg_dump", url], capture_output=True, text=True, check=True)
    return run.stdout


@pytest.fixture
def eu_postgres(transactional_db):
    connection = connections["eu"]
    before = dict(connection.settings_dict)
    with Postgres(fsync=False) as server:
        connection.close()
        connection.settings_dict.update(environment.database(server.url))
        call_command("migrate", database="eu", verbosity=0)
        yield server
        connection.close()
        connection.settings_dict.update(before)


@pytest.fixture
def brokers():
    """Each logs every command that it is given, so that a message that was consumed is seen too."""
    with Redis() as us, Redis() as eu:
        for broker in (us, eu):
            with redis.Redis.from_url(broker.url) as client:
                client.config_set("appendonly", "yes")
        yield {"us": us, "eu": eu}


def all_that_passed_through(broker):
    files = (broker.directory / "appendonlydir").glob("*.aof")
    return "\n".join(path.read_text(errors="replace") for path in files)


@pytest.fixture
def hosts(database_url, eu_postgres, brokers, simulator, configure, settings, tmp_path):
    def host(region, url, account):
        own = settings.NOTIFICATIONS | {
            "BROKER_URL": brokers[region].url,
            "REGIONS": {region: {"DATABASE": "default"}},
            "PROVIDERS": simulator.providers(account, LOOKUP_RATE=10_000),
            "SEND_WORKERS": 1,
            "LEASE": 6,
            "POLL_INTERVALS": [1],
        }
        variables = {"DATABASE_URL": url, "REDIS_URL": brokers[region].url}
        return Workers(tmp_path / f"{region}.log", variables, own, [])

    started = [host("us", database_url, "smtp"), host("eu", eu_postgres.url, "resend")]
    aliases = {"us": "default", "eu": "eu"}
    configure(
        REGIONS={name: {"DATABASE": aliases[name], "BROKER_URL": brokers[name].url} for name in aliases}
    )
    yield started
    for running in started:
        running.kill()
        print(running.output)


def test_under_load_nothing_of_the_eu_reaches_the_us_database_provider_brokers_or_logs(
    hosts, database_url, eu_postgres, brokers, simulator
):
    for start in range(0, LOAD, 100):
        notify_many(map(order_notice, range(start, start + 100)))
        notify_many(map(eu_notice, range(start, start + 100)), using="eu")
    notify_many([eu_notice(LOAD)])  # in the wrong database
    wait_for(lambda: count(state="submitted") == eu_count(state="delivered") == LOAD)

    assert all(traces(pg_dump(eu_postgres.url), word) for word in PLANTED)
    assert traces(pg_dump(database_url), *PLANTED) == []
    assert count(state="review", reason="wrong_region") == 2
    assert len(simulator["smtp"].received) == LOAD
    assert traces(b"".join(item.payload for item in simulator["smtp"].received).decode(), *PLANTED) == []
    for region, broker in brokers.items():
        with redis.Redis.from_url(broker.url) as client:
            assert client.info("persistence")["aof_enabled"]
        messages = messages_in(all_that_passed_through(broker))
        assert f'["{region}", "send", "email"' in messages
        assert traces(messages, *PLANTED, "@example.com") == []
    assert traces("".join(host.output for host in hosts), *PLANTED) == []


def messages_in(log):
    """The log, and the bodies in it, which Celery encodes."""
    bodies = re.findall(r'"body": "([^"]+)"', log)
    return "\n".join([log, *(b64decode(body).decode() for body in bodies)])


def test_us_sends_go_on_while_the_eu_database_is_stopped_and_eu_work_finishes_after(
    hosts, eu_postgres, simulator
):
    wait_for(lambda: not status_of("default", timezone.now()).silent)
    simulator["resend"].latency = 0.5
    notify_many(map(eu_notice, range(300)), using="eu")
    wait_for(lambda: simulator["resend"].received)
    eu_postgres.stop()
    connections["eu"].close()

    notify_many(map(order_notice, range(300)))
    wait_for(lambda: count(state="submitted") == 300)
    with pytest.raises(CommandError, match="region: eu"):
        command("health", out=(out := StringIO()))
    assert out.getvalue() == "Healthy in: us.\n"
    assert len(simulator["resend"].received) < 300

    simulator["resend"].latency = 0
    eu_postgres.start()
    wait_for(lambda: eu_count(state="delivered") == 300)
    assert sorted(item.destination for item in simulator["resend"].received) == sorted(
        f"greta{number}@example.de" for number in range(300)
    )


def test_after_an_erasure_a_full_dump_holds_no_trace_and_the_suppression_still_works(hosts, eu_postgres):
    address = "greta@example.de"
    notice = eu_notice(1, address)
    notify_many([notice], using="eu")
    wait_for(lambda: eu_count(state="delivered"))
    add_suppression("eu", Staff("sam", f"Falkenrath rang about {address}"), address)
    assert all(traces(pg_dump(eu_postgres.url), word) for word in PLANTED)

    privacy.erase_recipient(notice.to)

    assert traces(pg_dump(eu_postgres.url), *PLANTED, "seller:1") == []
    again, _ = notify_many([eu_notice(2, address)], using="eu")
    wait_for(lambda: standing(again) == ("suppressed", "manual"))
