"""Hosts that are set up, or have grown, unlike the example project."""

from contextlib import suppress
from threading import Event

import pytest
import redis
from django.db import connection, connections, transaction
from django.utils import timezone

from notifications import queues
from notifications.api import cancel, explain, notify_many
from notifications.chores import CHORES
from notifications.delivery.maintenance import Chore, Housekeeper
from notifications.evidence import Evidence
from notifications.ledger import intake
from notifications.ledger.receipts import store
from notifications.models import Intent, Suppression
from notifications.operations.pausing import park_held, pause, resume
from notifications.simulator import Fate
from notifications.states import Outcome
from tests.operations.desk import DB, STAFF, act
from tests.shop import count, order_email, order_notice, order_sms, reloaded


@pytest.fixture(params=[False, True], ids=["client-side binding", "server-side binding"])
def binding(request, transactional_db, monkeypatch):
    connection.close()
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "server_side_binding", request.param)
    connection.features.__dict__.pop("uses_server_side_binding", None)
    yield
    connection.close()
    connection.features.__dict__.pop("uses_server_side_binding", None)


def test_intents_with_ids_past_32_bits_live_their_whole_life(binding, pipeline, simulator, clock):
    with connection.cursor() as cursor:
        cursor.execute("SELECT setval('notifications_frozeninputs_id_seq', 1::int8 << 33)")
    workers, hold = pipeline("resend", "twilio", RATE=500), pause(DB, STAFF, type="new_order")
    email, text = order_email(number=1), order_sms(Fate.REPLY_LOST_ONCE.number, 2)
    order_sms(Fate.OPTED_OUT.number, 3)
    order_email(number=4)
    park_held(DB, timezone.now())
    assert (count(held_by=hold.pk), cancel("order:4")) == (4, 1)
    assert [act(action).changed for action in ("quarantine", "replay")] == [3, 3]
    resume(DB, STAFF, hold.pk)
    workers.drain()
    store(DB, "resend", [Evidence(Outcome.DELIVERED, reference=email.token)], timezone.now())
    for _ in range(2):
        clock(minutes=2)
        workers.drain()

    assert [reloaded(intent).state for intent in (email, text)] == ["delivered"] * 2
    assert explain("order:1")[0].id == email.pk > 2**32
    assert Suppression.objects.get().intent_id > 2**32
    clock(days=401)
    for chore in CHORES:
        chore.run(DB, timezone.now())
    assert count() == 0


def test_notify_keeps_its_plan_and_outlives_a_host_that_discards_it(transactional_db):
    def times_planned_afresh():
        with connection.cursor() as cursor:
            cursor.execute("SELECT custom_plans FROM pg_prepared_statements WHERE statement ~ 'blueprints'")
            return cursor.fetchall()

    for reset in ("DEALLOCATE ALL", "DISCARD ALL"):
        with connection.cursor() as cursor:
            cursor.execute(reset)
        with suppress(ZeroDivisionError), transaction.atomic():
            order_email(number=99)
            raise ZeroDivisionError
        for number in range(20):
            with transaction.atomic():
                order_email(number=number)
        assert times_planned_afresh() == [(5,)]  # PostgreSQL tries five before it settles on one
    connection.close()

    assert count(channel="email") == 20


def test_large_notices_get_a_statement_each_with_both_their_channels(
    db, monkeypatch, django_assert_num_queries
):
    monkeypatch.setattr(intake, "STATEMENT_SIZE", 1)
    with django_assert_num_queries(3):
        intents = notify_many(order_notice(number) for number in range(3))

    assert [reloaded(intent).recipient_id for intent in intents[::2]] == [f"seller:{n}" for n in range(3)]


def test_wake_ups_do_not_pile_up_while_no_relay_runs(redis_url, configure, monkeypatch):
    configure(BROKER_URL=redis_url)
    monkeypatch.setattr(queues.publishing, "COUNT_WAITING_EVERY", 0)
    publisher = queues.Publisher("default")
    with redis.Redis.from_url(redis_url) as broker:
        broker.flushdb()
        for _ in range(150):
            publisher.wake_relay()
        assert broker.llen("notifications.relay") == 100

        broker.flushdb()
        publisher.wake_relay()
        assert broker.llen("notifications.relay") == 1
    publisher.close()


@pytest.mark.full
def test_more_chores_than_djangos_pool_has_connections_all_get_their_turn(transactional_db, monkeypatch):
    pytest.importorskip("psycopg_pool")
    connection.close()
    pooled = connection.settings_dict | {
        "CONN_MAX_AGE": 0,
        "OPTIONS": {"pool": {"min_size": 1, "timeout": 1}},
    }
    monkeypatch.setitem(connections.settings, DB, pooled)
    done = [Event() for _ in range(3)]
    chores = [Chore(lambda using, now, ran=ran: Intent.objects.exists() or ran.set(), 1) for ran in done]
    housekeepers = [Housekeeper("default", chore) for chore in chores]
    try:
        for housekeeper in housekeepers:
            housekeeper.start()
            housekeeper.wake()
        assert all(ran.wait(5) for ran in done)
    finally:
        for housekeeper in housekeepers:
            housekeeper.stop()
        connections.create_connection(DB).close_pool()
