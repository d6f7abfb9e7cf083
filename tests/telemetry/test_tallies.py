from collections import Counter
from datetime import timedelta
from importlib import import_module

import pytest
from django.db import transaction
from django.db.models import F, Max
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from notifications.api import notify_many
from notifications.ledger import tallies
from notifications.ledger.sql import fetch, housekeeping
from notifications.models import Intent
from notifications.models.tallies import DIMENSIONS, LATENCY_BOUNDS, MEASURES
from tests.shop import order_notice

pytestmark = pytest.mark.django_db

rows = st.sets(st.integers(0, 7), min_size=1)
steps = st.one_of(
    st.tuples(st.just("notify"), st.sets(st.integers(0, 20), min_size=1, max_size=3)),
    st.tuples(st.just("attempt"), rows),
    st.tuples(st.just("submit"), rows, st.sampled_from([-1, 0, 0.25, 0.3, 59, 60, 61, 5000])),
    st.tuples(st.just("end"), rows, st.sampled_from(["delivered", "failed", "review"])),
    st.tuples(st.just("delete"), rows),
    st.tuples(st.just("fold")),
)


def group_of(intent):
    took = intent.submitted_at and (intent.submitted_at - intent.starts_at).total_seconds()
    latency = 0 if took is None else 1 + sum(took >= bound for bound in LATENCY_BOUNDS)
    on_time = took is not None and intent.submitted_at <= intent.submit_by
    return *(getattr(intent, name) for name in DIMENSIONS[:6]), latency, on_time


def counted(intents, pruned):
    counts = {measure: Counter() for measure in MEASURES}
    for intent in intents:
        for measure, amount in zip(MEASURES, (1, intent.attempts > 0, intent.attempts), strict=True):
            counts[measure][*group_of(intent), pruned] += amount
    return counts


def take(step, positions=(), value=None, *, deleted):
    newest = Intent.objects.aggregate(newest=Max("pk"))["newest"] or 0
    chosen = Intent.objects.filter(pk__in=[newest - position for position in positions])
    if step == "notify":
        notify_many([order_notice(n, email=f"a@{'gmail' if n % 2 else 'example'}.com") for n in positions])
    elif step == "attempt":
        chosen.update(attempts=F("attempts") + 1)
    elif step == "submit":
        chosen.update(submitted_at=F("starts_at") + timedelta(seconds=value))
    elif step == "end":
        chosen.update(state=value, reason="rejected")
    elif step == "delete":
        deleted += chosen
        with housekeeping("default"):
            ids = [intent.pk for intent in chosen]
            fetch("default", "DELETE FROM notifications_intent WHERE id = ANY(%(ids)s)", {"ids": ids})
    else:
        tallies.fold("default", timezone.now())


@settings(max_examples=25)
@given(st.lists(steps, min_size=4, max_size=12))
def test_tallies_equal_real_counts_after_any_work_folds_and_deletes(work):
    with transaction.atomic():
        deleted, began = [], timezone.now() - timedelta(minutes=5)
        for step in [("notify", {30, 31, 32}), *work]:
            take(*step, deleted=deleted)
        live, gone = counted(Intent.objects.all(), False), counted(deleted, True)
        for measure in MEASURES:
            for since in (None, began):
                found = tallies.totals("default", DIMENSIONS, measure=measure, since=since)
                assert found == live[measure] + gone[measure]
        assert tallies.history("default", DIMENSIONS, began)[tallies.ALL_TIME] == (
            live["intents"] + gone["intents"]
        )
        transaction.set_rollback(True)


def test_the_trigger_and_the_model_agree_on_the_latency_bounds():
    trigger = import_module("notifications.migrations.0002_triggers").counted("rows", 1)
    assert f"'{{{', '.join(map(str, LATENCY_BOUNDS))}}}'::float8[]" in trigger


def test_old_periods_are_forgotten_and_the_totals_stay(later):
    notify_many([order_notice(1)])
    began = timezone.now()
    later(hours=49)
    tallies.forget_old_periods("default", timezone.now())
    assert tallies.totals("default", ["channel"], since=began) == {}
    assert tallies.totals("default", ["channel"]) == {("email",): 1, ("sms",): 1}
