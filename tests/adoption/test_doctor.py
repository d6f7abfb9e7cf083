import json
from datetime import timedelta
from io import StringIO

import psycopg
import pytest
import redis
from django.core.management import CommandError
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from config.embedded.servers import Redis
from notifications.doctor import database
from notifications.ledger.health import record_heartbeat
from notifications.models import Heartbeat
from notifications.states import ROLES
from tests.commands import command
from tests.domain.conftest import resolver_for  # noqa: F401
from tests.shop import wait_for

pytestmark = pytest.mark.django_db
ZONE = {
    "shop.example.org": ["v=spf1 ip4:192.0.2.1 -all"],
    "_dmarc.shop.example.org": ["v=DMARC1; p=reject; aspf=s; rua=mailto:dmarc@shop.example.org"],
}


@pytest.fixture
def doctor(configure, simulator, resolver_for):  # noqa: F811
    """`doctor()` examines a sound deployment, and gives the findings that are not OK by their check."""
    configure(
        SENDER="orders@shop.example.org",
        SITE_URL="https://shop.example.org",
        PROVIDERS=simulator.providers("smtp", RATE=10),
    )
    for role in ROLES:
        record_heartbeat("default", role, timezone.now())

    def examine(*arguments, zone=ZONE):
        out, failed = StringIO(), False
        nameserver = f"127.0.0.1:{resolver_for(zone).port}"
        try:
            command("doctor", "--json", "--nameserver", nameserver, *arguments, out=out)
        except CommandError:
            failed = True
        findings = [finding for finding in json.loads(out.getvalue()) if finding["level"] != "ok"]
        assert failed == any(finding["level"] == "problem" for finding in findings)
        assert all(finding["fix"] for finding in findings)
        by_check = {}
        for finding in findings:
            line = "{level}: {found} {fix}\n".format(**finding)
            by_check[finding["check"]] = by_check.get(finding["check"], "") + line
        return by_check

    return examine


def test_a_sound_deployment_has_no_problem(doctor):
    assert "problem" not in str(doctor())
    assert set(doctor()) == {"settings", "DKIM"}  # no SMS provider, and no selector given


def test_a_silent_queue_and_a_missing_beat_are_named(doctor):
    for role in ("poll", "beat"):
        record_heartbeat("default", role, timezone.now() - timedelta(minutes=5))
    workers = doctor()["workers"]
    assert "problem: The poll worker was last heard from 30" in workers
    assert "--only poll" in workers
    assert "beat_schedule()" in workers
    assert "send" not in workers


def test_missing_and_unaligned_records_are_named(doctor):
    assert {"SPF", "DMARC"} <= set(doctor(zone={}))
    zone = ZONE | {"bounce.shop.example.org": ZONE["shop.example.org"]}
    found = doctor("--envelope-domain", "bounce.shop.example.org", "--selector", "s1", zone=zone)
    assert "cannot pass DMARC" in found["alignment"]
    assert found["DKIM"].startswith("problem")


def test_a_wrong_key_a_missing_secret_and_too_little_concurrency_are_named(doctor, configure, simulator):
    account = simulator.provider("resend", RATE=100, CONCURRENCY=2, WEBHOOK_URL="https://shop.example.org/h")
    account["OPTIONS"] |= {"api_key": "re_wrong", "webhook_secret": ""}
    configure(PROVIDERS={"resend": account})
    found = doctor()
    assert "problem: resend refused the account" in found["credentials"]
    assert "problem: resend has no secret" in found["webhooks"]
    assert "['CONCURRENCY'] to 25" in found["quota"]
    assert "re_wrong" not in str(found)


def test_more_hosts_than_the_database_has_connections_for_is_a_problem(doctor):
    assert doctor("--hosts", "500")["connections"].startswith("problem")


def test_an_unapplied_migration_is_a_problem(doctor):
    MigrationRecorder(connection).record_unapplied("notifications", "0002_triggers")
    assert "problem: Not applied: 0002_triggers" in doctor()["migrations"]


def test_a_long_transaction_is_named_by_its_backend(doctor, monkeypatch, postgres_url):
    monkeypatch.setattr(database, "LONG_TRANSACTION", 0)
    with psycopg.connect(postgres_url, dbname=connection.settings_dict["NAME"]) as other:
        other.execute("SELECT pg_current_xact_id()")
        assert f"Backend {other.info.backend_pid} " in doctor()["transactions"]


def test_an_evicting_or_unreachable_broker_is_named_without_its_password(doctor, configure):
    with Redis() as server, redis.Redis.from_url(server.url) as client:
        configure(BROKER_URL=server.url)
        assert "broker" not in doctor()
        client.config_set("maxmemory", "100mb")
        client.config_set("maxmemory-policy", "allkeys-lru")
        assert "allkeys-lru" in doctor()["broker"]
        configure(BROKER_URL=f"redis://:hunter2@127.0.0.1:{server.port}/0")
        found = doctor()["broker"]
    assert found.startswith("problem: The broker did not answer")
    assert "hunter2" not in found


def test_the_text_form_gives_a_fix_under_each_problem_and_refuses_a_bad_nameserver():
    out = StringIO()
    with pytest.raises(CommandError, match="Problems found"):
        command("doctor", "--no-dns", out=out)
    assert (
        "problem  providers: There is no provider, so every message is skipped.\n         Fix: "
        in out.getvalue()
    )
    with pytest.raises(CommandError, match="give an IP address"):
        command("doctor", "--nameserver", "not an address")


@pytest.mark.full
@pytest.mark.django_db(transaction=True)
def test_the_count_of_connections_is_what_real_workers_open(workers, simulator):
    workers(PROVIDERS=simulator.providers("smtp"))
    wait_for(lambda: Heartbeat.objects.count() == len(ROLES))
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
            "AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
        [(opened,)] = cursor.fetchall()
    # The thread for follow-ups and a second sender connect when they first get work.
    assert database.connections_per_host() - 3 <= opened <= database.connections_per_host()
