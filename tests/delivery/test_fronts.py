"""The relay beside old row versions. A test's own open transaction keeps them, as a long report would."""

import time

import pytest
from django.utils import timezone

from notifications.api import notify_many
from notifications.delivery import fronts
from notifications.delivery.dispatcher import Dispatcher
from notifications.ledger import leases
from notifications.ledger.sql import fetch
from tests.shop import count, order_email, welcome_notice


@pytest.fixture
def relay(db):
    return Dispatcher("default", lambda line, ids, more: None)


def entries_read(index):
    [(entries,)] = fetch(
        "default", "SELECT pg_stat_get_xact_tuples_returned(%(it)s::regclass)", {"it": index}
    )
    return entries


def test_a_claim_does_not_walk_past_rows_that_left_long_ago(pipeline, relay, clock):
    fetch("default", "SET LOCAL enable_seqscan = off", {})
    notify_many(map(welcome_notice, range(300)))
    pipeline("smtp").drain()
    clock(minutes=1)
    relay.sweep(timezone.now())
    order_email(number=1000)

    before = entries_read("notifications_due")
    assert relay.hand_out(timezone.now()) == 1
    assert 0 < entries_read("notifications_due") - before < 10


def test_a_row_that_commits_late_goes_out_after_the_rest_that_the_step_names(relay, clock, monkeypatch):
    first_due = leases.first_due
    monkeypatch.setattr(leases, "first_due", lambda using: time.sleep(0.05) or first_due(using))
    monkeypatch.setattr(fronts, "LONGEST_REST", 1.0)
    assert relay.step() is None
    clock(minutes=-1)
    order_email()
    clock(minutes=1)

    rest = relay.step()
    if rest:  # a loaded machine may have slept through it
        assert count(state="queued") == 0
        time.sleep(rest)
        assert relay.step() is None
    assert count(state="queued") == 1
