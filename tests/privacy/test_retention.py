import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, connections, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from benchmarks.harness import ledger
from notifications.api import Fallback, Recipient, explain, intent_finished, notify
from notifications.ledger import suppressions, tallies
from notifications.ledger.audit import audit
from notifications.ledger.snapshots import lock_snapshots
from notifications.models import (
    Attempt,
    AuditEntry,
    BulkAction,
    Event,
    FrozenInputs,
    Hold,
    Intent,
    Observation,
    Suppression,
)
from notifications.operations import retention
from notifications.states import Cause, Outcome, SuppressionReason
from tests.commands import command
from tests.privacy.traces import STAFF, dump, traces, webhook
from tests.shop import ORDER, count, order_email, reloaded, seller, standing

pytestmark = pytest.mark.django_db


def prune():
    """One whole pass. Returns how many batches it took."""
    return sum(iter(lambda: retention.prune("default", timezone.now()), False)) + 1


def raw_payloads():
    return Observation.objects.exclude(detail="").count()


@pytest.fixture
def sent(pipeline, clock):
    intent = order_email()
    pipeline("smtp").drain()
    webhook(intent, "for ann@example.com")
    return intent


def test_raw_payloads_then_content_then_the_ledger_each_go_on_their_day(sent, clock, pipeline, simulator):
    audit("default", STAFF, "reveal", intent_id=sent.pk)
    clock(days=13)
    prune()
    assert raw_payloads()

    clock(days=2)
    prune()
    assert (raw_payloads(), reloaded(sent).destination) == (0, "ann@example.com")

    clock(days=16)
    prune()
    assert traces(dump(), "ann@example.com", "harbour") == []
    assert [item.state for item in explain("ann@example.com")] == ["delivered"]

    clock(days=370)
    prune()
    assert [model.objects.count() for model in (Intent, Event, Attempt, Observation, AuditEntry)] == [0] * 5
    assert traces(dump(), "seller:73", "order:8421", sent.token) == []
    assert not FrozenInputs.objects.filter(address_digest__isnull=False).exists()

    assert notify("new_order", event="order:8421", to=seller(), context=ORDER) == []
    pipeline("smtp").drain()
    assert len(simulator["smtp"].received) == 1
    assert tallies.totals("default", ["state"], pruned=False) == {}
    assert tallies.totals("default", ["state"]) == {("delivered",): 1, ("skipped",): 1}


def test_unfinished_work_is_kept_whatever_its_age_and_is_reached_once_it_finishes(pipeline, clock):
    later = timezone.now() + timedelta(days=500)
    scheduled, _ = notify("new_order", event="order:1", to=seller(), context=ORDER, send_at=later)
    in_review, _ = notify("new_order", event="order:2", to=seller(), context={})
    audit("default", STAFF, "quarantine", intent_id=in_review.pk)
    clock(days=450)
    order_email(number=3)
    pipeline("smtp").drain()
    clock(days=51)
    prune()
    assert reloaded(in_review).destination == reloaded(scheduled).destination == "seller73@example.com"
    assert (reloaded(in_review).event_key, AuditEntry.objects.count()) == ("order:2", 1)

    pipeline("smtp").drain()
    clock(days=31)
    prune()
    assert (reloaded(scheduled).state, reloaded(scheduled).destination) == ("submitted", "")


def test_an_intent_whose_follow_up_is_due_waits_for_it_and_holds_up_no_other(pipeline, clock):
    def receiver(**_):
        pass

    intent_finished.connect(receiver)
    try:
        waiting, _ = notify("new_order", event="order:1", to=Recipient("seller:1"), context=ORDER)
    finally:
        intent_finished.disconnect(receiver)
    notify("new_order", event="order:2", to=Recipient("seller:2"), context=ORDER)
    clock(days=401)
    prune()
    assert set(Intent.objects.values_list("recipient_id", flat=True)) == {waiting.recipient_id}

    pipeline("smtp").drain()
    prune()
    assert count() == 0


def test_a_late_raw_payload_goes_on_time_too(sent, clock):
    clock(days=15)
    prune()
    webhook(sent, "opened by ann@example.com", Outcome.NO_NEWS, status="opened")
    prune()
    assert raw_payloads() == 0

    webhook(sent, "550 ann@example.com", Outcome.BOUNCED, cause=Cause.UNREACHABLE)
    clock(days=13)
    prune()
    assert (standing(sent), raw_payloads()) == (("failed", "unreachable"), 1)
    clock(days=2)
    prune()
    assert raw_payloads() == 0


def test_once_the_content_is_gone_no_raw_text_is_stored(sent, clock):
    clock(days=31)
    prune()
    webhook(sent, "550 ann@example.com", Outcome.BOUNCED, cause=Cause.BAD_ADDRESS)

    assert standing(sent) == ("failed", "bad_address")
    assert traces(dump(), "ann@example.com") == []


@pytest.mark.django_db(transaction=True)
def test_an_intent_that_is_being_changed_is_left_for_the_next_pass():
    ledger.fill(3, oldest=timedelta(days=500), newest=timedelta(days=450))
    busy = Intent.objects.earliest("pk").pk

    def prune_elsewhere():
        prune()
        connections.close_all()

    with ThreadPoolExecutor() as pool, transaction.atomic():
        lock_snapshots("default", [busy])
        pool.submit(prune_elsewhere).result()
    assert list(Intent.objects.filter(erased_at=None).values_list("pk", flat=True)) == [busy]

    prune()
    assert count() == 0


def test_a_pass_goes_in_batches_and_the_next_does_not_go_over_the_same_rows(monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 10)
    ledger.fill(95, oldest=timedelta(days=40), newest=timedelta(days=40))

    assert prune() > 10
    assert (count(erased_at__isnull=False), raw_payloads()) == (95, 0)
    assert prune() == 1


def test_the_dry_run_changes_nothing_and_counts_what_the_real_run_removes():
    ledger.fill(100, oldest=timedelta(days=499), newest=timedelta(days=-1))
    with CaptureQueriesContext(connection) as queries:
        foreseen = json.loads(command("prune", "--dry-run", "--json"))
    assert all(query["sql"].startswith("SELECT COUNT") for query in queries)

    assert json.loads(command("prune", "--json", "--reason", "now")) == foreseen
    assert foreseen == {"default": {"ledger": 20, "content": 74, "raw_payloads": 2 * 77, "other": 0}}
    assert "would remove 0 intents, the content of 0 more, 0 raw" in command("prune", "--dry-run")


def test_records_that_have_ended_go_and_those_in_force_stay(clock):
    now = timezone.now()
    rows = [
        suppressions.NewSuppression("email", f"{name}@example.com", SuppressionReason.BOUNCE, name, now)
        for name in ("lifted", "standing")
    ]
    suppressions.suppress("default", rows, actor="test", now=now)
    suppressions.lift(Suppression.objects.filter(evidence="lifted"), actor="sam", reason="fixed", now=now)
    audit("default", STAFF, "pause")
    for ended_at in (now, None):
        Hold.objects.create(reason="incident", created_at=now, released_at=ended_at)
        BulkAction.objects.create(
            action="cancel", selection={}, created_at=now, total=0, last_id=0, cursor=0, finished_at=ended_at
        )

    clock(days=31)
    prune()
    assert sorted(Suppression.objects.values_list("address", flat=True)) == ["", "standing@example.com"]
    assert AuditEntry.objects.exists()

    clock(days=370)
    prune()
    assert Suppression.objects.get().address == "standing@example.com"
    assert (Hold.objects.get().released_at, BulkAction.objects.get().finished_at) == (None, None)
    assert not AuditEntry.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_recipient_who_is_added_to_an_event_while_it_is_pruned_is_still_sent_to(pipeline, clock, declare):
    def prune_elsewhere():
        prune()
        connections.close_all()

    declare("payout", fallback=Fallback("email"))
    workers = pipeline("smtp")
    order_email("not an address", type="payout")
    workers.drain()
    clock(days=401)
    with transaction.atomic(), ThreadPoolExecutor(1) as pool:
        late = notify("payout", event="order:8421", to=seller(74), context=ORDER)[0]
        pool.submit(prune_elsewhere).result()
    clock(minutes=16)
    workers.drain()

    assert not Event.objects.exists()
    assert (standing(late), reloaded(late).event_key) == (("submitted", ""), "")
    assert {found.state for found in explain("seller:74")} == {"submitted", "skipped"}
