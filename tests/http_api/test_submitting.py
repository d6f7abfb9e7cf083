import json
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import OperationalError
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from notifications.models import AuditEntry, Intent
from tests.http_api.service import order, refusal, welcome
from tests.shop import count


def test_an_event_is_created_once_sent_and_readable(service, pipeline):
    running = pipeline("smtp")
    first, again = service.post("events", order()), service.post("events", order())
    assert (first.status_code, again.status_code) == (201, 200)
    assert again.json() == first.json() | {"result": "already_there"}
    running.drain()
    status = service.get(f"intents/{first.json()['intents'][0]['id']}")
    assert (status.json()["state"], status.json()["event"]) == ("submitted", "order:1")
    assert b"@" not in status.content


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (order(context={"total": "lots"}), "bad_data"),
        (order(to={"email": "ann@@example.com"}), "invalid_address"),
        (order(to={"phone": "12"}), "invalid_address"),
        (order(to={"email": None}), "no_address"),
        (order(to={"region": "mars"}), "wrong_region"),
        (order(to={"id": "ann@example.com"}), "malformed"),
        (order(type="new_ordre"), "unknown_type"),
        (order(type="django_mail"), "unknown_type"),
        (order(sendAt="2030-01-01T00:00:00Z"), "malformed"),
        (order(send_at="2030-01-01T00:00:00"), "malformed"),
        (order(send_at="9999-12-31T23:59:59Z"), "bad_data"),
        (order(event=" "), "malformed"),
        ([7], "malformed"),
    ],
)
def test_a_bad_item_spoils_nothing_and_leaves_its_key_free(service, bad, reason):
    assert service.results(order(2), bad, order(3)) == ["created", reason, "created"]
    alone = service.post("events", bad)
    assert refusal(alone) == (422, reason)
    assert b"example.com" not in alone.content
    assert service.results(order()) == ["created"]
    assert count() == 6


@pytest.mark.parametrize(
    ("changed", "field"),
    [
        (order(context={"total": "50.00"}), "context.total"),
        (order(to={"email": "bo@example.com"}), "email"),
        (order(to={"phone": "+14155550123"}), "phone"),
        (order(to={"locale": "de"}), "locale"),
        (order(send_at="2099-01-01T00:00:00Z"), "send_at"),
    ],
)
def test_other_content_under_the_same_key_is_a_conflict(service, changed, field):
    assert service.results(order(), changed, order()) == ["created", "different_content", "already_there"]
    later = service.post("events", changed)
    assert later.status_code == 409
    assert f"different {field}." in later.json()["detail"]
    assert count() == 2


def test_the_same_content_spelled_otherwise_is_already_there(service):
    respelled = order(to={"email": " ANN@example.com"}, context={"total": 49, "unused": 1})
    assert service.results(order()) + service.results(respelled) == ["created", "already_there"]


def test_a_scheduled_event_is_still_the_same_after_its_time(service, clock):
    item = order(send_at=(timezone.now() + timedelta(hours=1)).isoformat())
    assert service.post("events", item).json()["intents"][0]["reason"] == "scheduled"
    clock(hours=2)
    assert service.results(item) == ["already_there"]


def test_numbers_keep_every_digit(service, declare):
    declare("weighed", variables={"total": Decimal, "kilos": list[float]})
    body = json.dumps(order(type="weighed", context={"total": "X", "kilos": [0.1]}))
    assert service.post("events", body.replace('"X"', "12345678901234567.10")).status_code == 201
    assert Intent.objects.get(channel="email").context == {"total": "12345678901234567.10", "kilos": [0.1]}


def test_half_an_emoji_or_a_wild_number_affects_only_its_item(service):
    items = [order(1, context={"listing_title": "\ud83d 😀 \\ud83d"}), order(2, context={"total": "X"})]
    body = json.dumps({"items": items}).replace('"X"', "1e99999999999999999999")
    assert [item["result"] for item in service.post("batches", body).json()["items"]] == [
        "created",
        "refused",
    ]
    assert Intent.objects.get(channel="email").context["listing_title"] == "\ufffd 😀 \\ud83d"


def test_a_batch_is_counted_and_paged(service):
    service.post("batches", {"batch": "a/b", "items": [order(number) for number in range(30)]})
    first = service.get("batches/a/b").json()
    rest = service.get(f"batches/a/b?before={first['next']}").json()
    assert first["states"] == {"pending": 30, "skipped": 30}
    assert len({intent["id"] for intent in first["intents"] + rest["intents"]}) == 60
    assert rest["next"] is None
    assert (
        refusal(service.get("batches/other"))
        == refusal(service.get(f"intents/{10**30}"))
        == (404, "not_found")
    )


def test_cancelling_is_narrowed_by_type_and_audited(service):
    service.results(order(), welcome())
    assert service.post("cancellations", {"event": "order:1", "type": "new_order"}).json() == {"cancelled": 1}
    assert Intent.objects.get(state="pending").type == "seller_welcome"
    assert AuditEntry.objects.get(action="cancel").actor == str(service.token)


def test_an_erased_recipient_is_not_brought_back_by_a_repeat(service):
    service.results(order())
    person = {"recipient_id": "seller:73", "reason": "asked"}
    assert b"ann@example.com" in service.post("exports", person).content
    assert service.post("erasures", person).json()["intents"] == 2
    assert service.results(order()) == ["already_there"]
    assert not Intent.objects.exclude(destination="").exists()
    assert refusal(service.post("erasures", {"reason": "asked"})) == (400, "malformed")


def test_a_database_error_is_answered_and_logged_without_its_text(service, monkeypatch, caplog):
    def fail(*args, **kwargs):
        raise OperationalError(order()["to"]["email"])

    monkeypatch.setattr("notifications.ledger.intake.fetch", fail)
    assert refusal(service.post("events", order())) == (503, "unavailable")
    assert "api.failed" in caplog.text
    assert "ann@" not in caplog.text


def test_whatever_the_fields_hold_a_repeat_creates_nothing_and_conflicts_with_nothing(service):
    texts, events = st.text(st.characters(), max_size=6), iter(range(10_000))
    values = st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts

    @given(
        st.dictionaries(st.sampled_from(["id", "phone", "name", "locale", "timezone"]), texts, max_size=2),
        st.dictionaries(st.sampled_from(list(order()["context"])), values, max_size=1),
    )
    def submit_twice(to, context):
        item = order(next(events), to, context)
        [first], [second] = service.results(item), service.results(item)
        assert second == ("already_there" if first == "created" else first)

    submit_twice()
