"""The main job and its hard cases, with real workers, Redis and PostgreSQL."""

import json
import os
import shutil
import signal
import time

import pytest
from django.db import connection, transaction

from config.embedded.servers import Redis
from marketplace_stub.models import Listing, Order, Seller
from notifications.api import notify_many
from notifications.models import Attempt, Heartbeat, Rollout
from notifications.simulator import Fate
from notifications.states import ROLES
from tests.commands import command
from tests.shop import count, heard, order_email, order_notice, reloaded, wait_for, welcome_notice


def listing_of(**details):
    seller = Seller.objects.create(**{"name": "Ann", "email": "ann@example.com", **details})
    return Listing.objects.create(seller=seller, title="Harbour at dusk", price="49.00")


def test_order_8421_survives_a_lost_reply_and_a_release_and_explains_itself(workers, simulator, template_dir):
    shutil.copytree(template_dir / "new_order/v1", template_dir / "new_order/v2")
    (template_dir / "new_order/v2/en/email.subject.txt").write_text("Version two of {{ order_id }}")
    workers(PROVIDERS=simulator.providers("resend", "twilio"), POLL_INTERVALS=[1])
    listing = listing_of(email="", phone=Fate.SLOW_RECEIPT.number, wants_sms=True)
    listing.seller.email = Fate.REPLY_LOST_ONCE.address

    Order.objects.create(pk=8421, listing=listing)
    wait_for(lambda: count(type="new_order", state="unknown"))
    Rollout.objects.create(type="new_order", declared_version=1, active_version=2)
    wait_for(lambda: count(type="new_order", state="delivered") == 2)

    [received] = simulator["resend"].received
    assert "Harbour at dusk" in json.loads(received.payload)["subject"]
    email, sms = json.loads(command("explain", "order:8421", "--json"))
    assert [entry["text"].split(" (")[0].rstrip(".") for entry in email["timeline"][1:]] == [
        "Attempt 1 to resend: v1 in en. Allowed by: transactional email",
        "Reply from resend: outcome unknown, because the provider did not answer properly",
        "Attempt 2 to resend: v1 in en, with the same key and bytes. Allowed by: transactional email",
        "Reply from resend: accepted",
        "Poll of resend: delivered",
    ]
    assert [entry["text"].split(" (")[0].rstrip(".") for entry in sms["timeline"][2:]] == [
        "Reply from twilio: accepted",
        "Poll of twilio: still pending",
        "Poll of twilio: delivered",
    ]
    assert (email["verdict"], email["possible_duplicate"]) == ("The email was delivered.", False)
    assert order_email(number=8422).version == 2
    assert set(Heartbeat.objects.values_list("name", flat=True)) == set(ROLES)
    assert command("health") == "Healthy.\n"


def test_two_hosts_and_two_beats_send_each_message_once_and_a_rollback_sends_nothing(workers, simulator):
    for _ in range(2):
        workers(PROVIDERS=simulator.providers("smtp"))
    with transaction.atomic():
        order_email("rolled-back@example.com")
        transaction.set_rollback(True)
    notify_many(order_notice(number) for number in range(1500))
    wait_for(lambda: count(state="submitted") == 1500)

    assert sorted(message.destination for message in simulator["smtp"].received) == sorted(
        f"seller{number}@example.com" for number in range(1500)
    )
    assert Attempt.objects.count() == 1500
    assert json.loads(command("status", "--json"))["states"]["submitted"] == 1500


def test_an_order_alert_overtakes_a_backlog_of_welcomes_which_stays_in_postgresql(workers, simulator):
    simulator["smtp"].latency = 0.1
    notify_many(welcome_notice(number) for number in range(5000))
    workers(PROVIDERS=simulator.providers("smtp", CONCURRENCY=10))
    wait_for(lambda: len(simulator["smtp"].received) > 50)

    alert = order_email()
    wait_for(lambda: reloaded(alert).state == "submitted")
    assert count(state="pending") > 4000


@pytest.mark.parametrize("outage", ["down", "frozen"])
def test_orders_commit_while_redis_is_out_and_are_sent_when_it_returns(workers, simulator, outage):
    with Redis() as broker:
        workers(PROVIDERS=simulator.providers("smtp"), BROKER_URL=broker.url)
        listing = listing_of()
        wait_for(lambda: count(state="submitted"))
        broker.stop() if outage == "down" else os.kill(broker.pid, signal.SIGSTOP)
        try:
            began = time.monotonic()
            for _ in range(20):
                Order.objects.create(listing=listing)
                time.sleep(0.02)
            took = time.monotonic() - began
            time.sleep(3.5 if outage == "frozen" else 0.5)  # past the broker timeout
            assert count(type="new_order", state="submitted") == 0
        finally:
            broker.start() if outage == "down" else os.kill(broker.pid, signal.SIGCONT)
        wait_for(lambda: count(type="new_order", state="submitted") == 20)

    assert took < 10  # had each waited for the broker's timeout, it would be a minute
    assert len(simulator["smtp"].received) == 21


def test_sigterm_records_what_is_in_flight_and_hands_back_the_rest(workers, simulator):
    simulator["smtp"].latency = 1.0
    notify_many(order_notice(number) for number in range(100))
    running = workers(PROVIDERS=simulator.providers("smtp", CONCURRENCY=10))
    wait_for(lambda: count(state="sending"))

    assert running.stop() == 0
    assert count(state="sending") == count(state="unknown") == 0
    assert 0 < count(state="submitted") == len(simulator["smtp"].received) < 100


def test_after_a_kill_only_the_open_attempts_repeat_and_each_is_flagged(workers, simulator):
    simulator["smtp"].latency = 0.5
    notify_many(order_notice(number) for number in range(60))
    running = workers(PROVIDERS=simulator.providers("smtp", CONCURRENCY=20), LEASE=3)
    wait_for(lambda: simulator["smtp"].received)
    running.signal("send", signal.SIGKILL)
    simulator["smtp"].latency = 0
    wait_for(lambda: count(state="submitted") == 60)

    assert 0 < simulator["smtp"].duplicates <= count(possible_duplicate=True) <= 18
    assert len({message.destination for message in simulator["smtp"].received}) == 60


def test_a_live_worker_keeps_its_lease_through_a_slow_reply(workers, simulator):
    simulator["smtp"].latency = 6
    workers(PROVIDERS=simulator.providers("smtp"), LEASE=3)
    intent = order_email()
    wait_for(lambda: reloaded(intent).state == "submitted")

    assert heard(intent) == [("reply", "accepted")]


def test_a_late_acceptance_from_a_frozen_worker_settles_the_unknown_without_a_resend(workers, simulator):
    simulator["smtp"].latency = 1
    running = workers("--only", "send", "relay", "beat", PROVIDERS=simulator.providers("smtp"), LEASE=3)
    intent = order_email()
    wait_for(lambda: simulator["smtp"].received)
    running.signal("send", signal.SIGSTOP)
    wait_for(lambda: reloaded(intent).state == "unknown")
    running.signal("send", signal.SIGCONT)
    wait_for(lambda: reloaded(intent).state == "submitted")

    assert heard(intent) == [("lease", "unknown"), ("reply", "accepted")]
    assert (reloaded(intent).attempts, reloaded(intent).due_at) == (1, None)


def test_when_the_database_fails_after_a_send_the_recording_is_retried_and_not_the_send(workers, simulator):
    simulator["smtp"].latency = 1
    running = workers(PROVIDERS=simulator.providers("smtp"))
    intent = order_email()
    wait_for(lambda: simulator["smtp"].received)
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
    wait_for(lambda: reloaded(intent).state == "submitted")

    assert "database.unavailable" in running.output
    assert (heard(intent), simulator["smtp"].requests) == ([("reply", "accepted")], 1)
