import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from threading import Barrier

import pytest
from django.db import connection, transaction
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from notifications.api import Notice, Recipient, notify, notify_many
from notifications.exceptions import UnknownRegion, UnknownType
from notifications.ledger import intake
from notifications.models import Event, Intent, Rollout
from tests.shop import ORDER, count, order_email, order_notice, reloaded, seller

pytestmark = pytest.mark.django_db


def both_channels(event="order:8421"):
    return notify("new_order", event=event, to=seller(phone="+14155550123"), context=ORDER)


def test_notify_writes_one_event_and_an_intent_for_each_channel_in_one_statement(django_assert_num_queries):
    with django_assert_num_queries(1):
        email, sms = both_channels()
        keys = [email.key, sms.key]

    assert keys == ["new_order:order:8421:seller:73:email:v1", "new_order:order:8421:seller:73:sms:v1"]
    assert list(Event.objects.values_list("type", "key")) == [("new_order", "order:8421")]


def test_what_notify_returns_agrees_with_the_stored_row():
    for intent in [*both_channels(), order_email("not an address", 1)]:
        stored = reloaded(intent)
        for field in Intent._meta.concrete_fields:
            assert getattr(intent, field.attname) == getattr(stored, field.attname), field


def test_a_repeated_event_returns_the_same_intents_even_after_a_release(django_assert_num_queries):
    first = both_channels()
    Rollout.objects.create(type="new_order", declared_version=1, active_version=2)
    with django_assert_num_queries(2):
        again = both_channels()

    assert again == first
    assert [(intent.created, intent.version) for intent in again] == [(False, 1)] * 2
    assert count() == 2


def test_a_batch_that_stopped_halfway_can_be_sent_again_twice(monkeypatch):
    monkeypatch.setattr(intake, "STATEMENT_SIZE", 1000)
    notices = [order_notice(number) for number in range(15)]
    notify_many(notices[:10])
    results = [notify_many(notices + notices[:1], batch="import-814") for _ in range(2)]

    assert count(channel="email") == 15
    assert results[0] == results[1]
    assert [intent.recipient_id for intent in results[0][::2]] == [f"seller:{n}" for n in [*range(15), 0]]


@pytest.mark.parametrize(
    ("change", "state", "reason", "note"),
    [
        ({"context": ORDER | {"total": "a lot"}}, "review", "bad_data", "'total'"),
        ({"context": None}, "review", "bad_data", "'order_id' is missing"),
        ({"send_at": datetime(2030, 1, 1)}, "review", "bad_data", "send_at"),  # noqa: DTZ001
        ({"to": seller(email="ann@")}, "failed", "invalid_address", "after the @"),
        ({"to": seller(email=" ")}, "skipped", "no_address", ""),
        ({"to": seller(name="A\0nn\ud800"), "context": ORDER | {"seller_name": "\0"}}, "pending", "", ""),
    ],
)
def test_bad_data_gives_an_intent_that_names_the_fault_and_spoils_no_other(change, state, reason, note):
    odd = Notice("new_order", **{"event": "order:0", "to": seller(), "context": ORDER, **change})
    intents = notify_many([order_notice(1), odd, order_notice(2)])

    stored = reloaded(intents[2])
    assert (stored.state, stored.reason) == (state, reason)
    assert note in stored.note
    assert [intents[0].state, intents[4].state] == ["pending"] * 2


text = st.text(st.characters(), min_size=1) | st.text("ab\0\ud800:%'\\", min_size=1) | st.just("x" * 5000)
anything = text | st.none() | st.integers() | st.floats() | st.binary() | st.lists(st.integers(), max_size=2)


@hypothesis_settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    text,
    st.builds(Recipient, text, *[anything] * 5),
    st.dictionaries(st.sampled_from(list(ORDER)), anything),
    text,
)
def test_no_data_can_fail_the_callers_transaction(event, to, context, batch):
    with transaction.atomic():
        first = notify_many([Notice("new_order", event=event, to=to, context=ORDER | context)], batch=batch)
        assert len(first) == 2
        assert notify("new_order", event=event, to=to) == first
        transaction.set_rollback(True)


def test_keys_that_differ_only_in_what_cannot_be_stored_stay_apart():
    events = ["a", "a\0", "x" * 300, "x" * 301]
    assert len({both_channels(event)[0].pk for event in events}) == len(events)


def test_only_programming_errors_raise():
    with pytest.raises(UnknownType, match="Did you mean 'new_order'"):
        notify("new_ordr", event="order:1", to=seller())
    with pytest.raises(UnknownRegion, match="'archive'"):
        notify("new_order", event="order:1", to=seller(), using="archive")
    with pytest.raises(ValueError, match="event must not be empty"):
        notify("new_order", event="", to=seller())
    with pytest.raises(TypeError, match="must be a Recipient"):
        notify("new_order", event="order:1", to="ann@example.com")


@pytest.mark.django_db(transaction=True)
def test_concurrent_callers_get_the_same_intents_and_never_deadlock(monkeypatch):
    monkeypatch.setattr(intake, "STATEMENT_SIZE", 12_000)
    together = Barrier(4)

    def take_in(seed):
        notices = [order_notice(number) for number in range(200)]
        random.Random(seed).shuffle(notices)
        together.wait()
        with transaction.atomic():
            intents = notify_many(notices)
        connection.close()
        return intents

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(take_in, range(4)))

    assert len({frozenset(intent.pk for intent in intents) for intents in results}) == 1
    assert sum(intent.created for intents in results for intent in intents) == count() == 400
