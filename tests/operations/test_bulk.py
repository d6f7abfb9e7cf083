import shutil
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from notifications.api import Fallback, RetryPolicy, explain, notify, notify_many
from notifications.exceptions import ActionRefused
from notifications.ledger import actions, suppressions
from notifications.ledger.sql import housekeeping
from notifications.models import AuditEntry, BulkAction, FrozenInputs, Intent, Suppression
from notifications.operations import bulk, rollouts
from notifications.operations.bulk import Selection
from notifications.operations.resending import resend
from notifications.simulator import Fate
from tests.operations.desk import DB, STAFF, act, finish, twice_at_once
from tests.shop import (
    ORDER,
    count,
    order_email,
    order_notice,
    reloaded,
    seller,
    standing,
    welcome_notice,
)


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(bulk, "GROUP", 3)
    monkeypatch.setattr(bulk, "STRIDE", 5)


def test_quarantined_intents_wait_until_a_replay_and_a_second_replay_changes_nothing(pipeline, simulator):
    workers, sent = pipeline("smtp"), order_email(number=1)
    workers.drain()
    waiting = order_email(number=2)

    assert act("quarantine", channel="email").left_alone == {"a provider has accepted it": 1}
    workers.drain()
    assert standing(waiting) == ("review", "quarantined")
    [group] = bulk.review_groups(DB)
    assert (group.reason, group.intents, list(group.selection.queryset(DB))) == ("quarantined", 1, [waiting])

    assert (act("replay").changed, act("replay").changed) == (1, 0)
    workers.drain()
    assert act("replay").changed == 0
    assert len(simulator["smtp"].received) == 2
    assert bulk.review_groups(DB) == []
    story = [entry.text for entry in explain("order:2")[0].timeline if entry.kind == "action"]
    assert story == ["Quarantine by oncall.", "Replay by oncall."]
    assert not AuditEntry.objects.filter(intent_id=sent.pk).exists()


def test_quarantine_stops_the_repeat_of_an_unknown_send_and_keeps_the_doubt(
    pipeline, simulator, clock, version_two
):
    workers, intent = pipeline("resend"), order_email(Fate.REPLY_LOST_ONCE.address)
    workers.drain()
    assert standing(intent)[0] == "unknown"
    act("quarantine")
    clock(minutes=5)
    workers.drain()

    assert (reloaded(intent).attempts, reloaded(intent).doubted_attempt) == (1, 1)
    doubt = {"the provider may have it": 1}
    assert act("reissue", 2, channel="email").left_alone == doubt
    act("replay")
    workers.drain()
    assert standing(intent) == ("submitted", "")
    assert len(simulator["resend"].received) == 1


def test_cancelling_an_unknown_send_ends_its_review_without_calling_it_unsent(pipeline):
    intent = order_email(Fate.REPLY_LOST_ONCE.address)
    pipeline("resend").drain()
    doubt = {"the provider may have it": 1}
    assert act("cancel", channel="email").left_alone == doubt

    act("quarantine")
    act("cancel", channel="email")
    assert standing(intent) == ("unconfirmed", "unsettled")
    assert act("replay", channel="email").left_alone == doubt


def test_replay_gives_spent_work_a_fresh_budget(pipeline, declare):
    declare("alert", retry=RetryPolicy(attempts=1))
    workers, intent = pipeline("smtp"), order_email(Fate.TEMPORARY_ONCE.address, type="alert")
    workers.drain()
    act("replay", states=("review",), reason="attempts_spent")
    workers.drain()
    assert standing(intent) == ("submitted", "")


def test_replay_leaves_alone_what_cannot_work_and_says_why(pipeline, clock):
    dead = order_email(Fate.BAD_ADDRESS.address, 1)
    pipeline("smtp").drain()
    workers = pipeline("resend")
    order_email(Fate.HARD_BOUNCE.address, 2)
    order_email("not an address", 3)
    notify("new_order", event="order:4", to=seller(), context={})
    notify("seller_welcome", event="signup:5", to=seller(region="eu"))
    erased, resent = (order_email(Fate.CONTENT_REJECTED.address, number) for number in (6, 7))
    workers.drain()
    clock(minutes=2)
    workers.drain()
    resend(DB, STAFF, resent.pk)
    with housekeeping(DB):
        FrozenInputs.objects.filter(pk=erased.pk).update(context=None, erased_at=timezone.now())

    assert act("replay", states=("failed", "review")).left_alone == {
        "its address is suppressed": 1,
        "a provider has accepted it": 1,
        "its address is not valid": 1,
        "its template data is faulty": 1,
        "it is in the wrong region": 1,
        "its content was erased or pruned": 1,
        "it was resent or reissued": 1,
    }
    suppressions.lift(Suppression.objects.all(), actor="support", reason="works", now=timezone.now())
    assert act("replay").changed == 1
    assert standing(dead) == ("retrying", "replayed")


def test_neither_replay_nor_reissue_sends_a_scheduled_message_early(pipeline, simulator, clock, version_two):
    workers, later = pipeline("smtp"), timezone.now() + timedelta(hours=1)
    notify("new_order", event="order:1", to=seller(), context=ORDER, send_at=later)
    for action, version in (("quarantine", None), ("replay", None), ("reissue", 2)):
        assert act(action, version).changed == 1
        workers.drain()
    assert count(state="pending", reason="scheduled", due_at=later) == 1
    clock(hours=1)
    workers.drain()
    assert len(simulator["smtp"].received) == 1


def test_a_replayed_fallback_is_still_dropped_when_the_email_gets_through(pipeline, declare):
    declare("alert", fallback=Fallback("sms"))
    _, sms = notify("alert", event="order:1", to=seller(phone="+14155550123"), context=ORDER)
    assert act("quarantine").changed == act("replay").changed == 2
    pipeline("smtp", "twilio").drain()
    assert standing(sms) == ("skipped", "fallback_not_needed")


def test_a_reissue_replaces_each_unsent_intent_once_and_keeps_its_inputs(pipeline, simulator, version_two):
    first = notify_many([order_notice(1, timezone="Europe/Berlin")], batch="import")[0]
    assert act("reissue", 2, states=("pending",)).changed == 1
    assert act("reissue", 2, states=("pending",)).left_alone == {"it is already on that version": 1}
    pipeline("smtp").drain()

    second = Intent.objects.get(previous_id=first.pk)
    assert standing(first) == ("cancelled", "reissued")
    assert (second.key, second.state) == ("new_order:order:1:seller:1:email:v2:g1", "submitted")
    kept = ("batch", "context", "name", "locale", "timezone", "sender", "destination", "starts_at")
    assert len(set(map(str, Intent.objects.filter(pk__in=[first.pk, second.pk]).values_list(*kept)))) == 1
    [received] = simulator["smtp"].received
    assert b"Version two of 1" in received.payload


def test_a_rejected_message_is_reissued_once_and_stays_failed(pipeline, version_two):
    first = order_email(Fate.CONTENT_REJECTED.address)
    pipeline("smtp").drain()
    assert (act("reissue", 2).changed, act("reissue", 2).changed, act("replay").changed) == (1, 0, 0)
    assert standing(first) == ("failed", "rejected")


def test_a_reissued_fallback_is_not_sent_once_the_email_has_got_through(
    pipeline, declare, template_dir, clock
):
    declare("alert", fallback=Fallback("sms"))
    shutil.copytree(template_dir / "alert/v1", template_dir / "alert/v2")
    notify("alert", event="order:1", to=seller(phone="+14155550123"), context=ORDER)
    act("quarantine", channel="sms")
    workers = pipeline("smtp", "twilio")
    workers.drain()
    act("reissue", 2, channel="sms")
    clock(minutes=16)
    workers.drain()
    assert standing(Intent.objects.get(generation=1)) == ("skipped", "fallback_not_needed")


def test_a_reissue_ends_when_its_version_is_retired_under_it(db, version_two):
    order_email()
    action = bulk.start(DB, STAFF, "reissue", Selection(type="new_order"), 2)
    rollouts.retire(DB, STAFF, "new_order", 2)
    assert "retired" in finish(action).stopped_because
    assert count(generation=1) == 0


@pytest.mark.parametrize(
    ("action", "filters", "version", "complaint"),
    [
        ("cancel", {}, None, "--all"),
        ("cancel", {"ids": ()}, None, "--all"),
        ("cancel", {"states": ("reveiw",)}, None, "Did you mean 'review'"),
        ("cancel", {"reason": "render-error"}, None, "Did you mean 'render_error'"),
        ("cancel", {"provider": "nobody"}, None, "No provider is named"),
        ("cancel", {"event": "order:1\0"}, None, "character"),
        ("cancel", {"event": "order:404"}, None, "No intent matches"),
        ("cancel", {"ids": (10**30,)}, None, "No intent matches"),
        ("cancel", {"created_from": datetime.fromisoformat("2026-01-01")}, None, "time zone"),
        ("cancel", {"everything": True}, 1, "Only a reissue"),
        ("", {"everything": True}, None, "Name an action"),
        ("reissue", {"type": "new_order"}, None, "Name the version"),
        ("reissue", {"type": "new_order"}, 9, "v9"),
        ("reissue", {"everything": True}, 1, "one of: new_order, seller_welcome"),
    ],
)
def test_a_doubtful_request_starts_nothing(db, action, filters, version, complaint):
    notify_many([order_notice(1), welcome_notice(2)])
    with pytest.raises(ActionRefused, match=complaint):
        bulk.start(DB, STAFF, action, Selection(**filters), version)
    assert not BulkAction.objects.exists()


def test_a_selection_survives_storage():
    selection = Selection(ids=(1, 2), states=("review",), created_from=datetime(2026, 1, 1, tzinfo=UTC))
    assert Selection.from_json(selection.as_json()) == selection


def test_an_action_resumes_after_a_crash_and_spares_later_intents(transactional_db, small_steps, monkeypatch):
    for number in range(10):
        notify_many([welcome_notice(number), order_notice(number)][: 1 + number % 2])
    bulk.start(DB, STAFF, "cancel", Selection(type="seller_welcome"))
    [later] = notify_many([welcome_notice(99)])
    assert bulk.advance_bulk_actions(DB, timezone.now())
    before = count(state="cancelled")

    with monkeypatch.context() as patch:
        patch.setattr(actions, "record_step", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            bulk.advance_bulk_actions(DB, timezone.now())
    assert 0 < count(state="cancelled") == before < 10

    def work():
        while bulk.advance_bulk_actions(DB, timezone.now()):
            pass

    twice_at_once(work)
    assert BulkAction.objects.get().changed == count(state="cancelled", type="seller_welcome") == 10
    assert AuditEntry.objects.filter(action="cancel").count() == count(state="cancelled")
    assert standing(later) == ("pending", "")


def test_an_intent_that_a_worker_sends_just_before_the_lock_is_left_alone(pipeline, monkeypatch):
    workers, intent, lock = pipeline("smtp"), order_email(), bulk.lock_snapshots
    monkeypatch.setattr(bulk, "lock_snapshots", lambda *arguments: (workers.drain(), lock(*arguments)))
    done = finish(bulk.start(DB, STAFF, "quarantine", Selection(channel="email")))
    assert (done.changed, done.left_alone) == (0, {"a provider has accepted it": 1})
    assert standing(intent) == ("submitted", "")


def test_a_stopped_action_goes_no_further(db, small_steps):
    notify_many(map(welcome_notice, range(9)))
    action = bulk.advance(DB, bulk.start(DB, STAFF, "cancel", Selection(everything=True)).pk)
    bulk.stop(DB, STAFF, action.pk)
    assert not bulk.advance_bulk_actions(DB, timezone.now())
    assert bulk.advance(DB, action.pk).changed == count(state="cancelled") == 3
