from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from urllib.parse import parse_qs
from zoneinfo import ZoneInfo

import pytest
import time_machine
from hypothesis import given
from hypothesis import strategies as st

from notifications.api import notify, record_consent, set_preference
from notifications.conf import Settings
from notifications.models import Attempt
from notifications.policy.permission import permit
from tests.permission.people import ANN, PHONE, agree_to_tips, tips
from tests.shop import ORDER, order_email, order_sms, reloaded, seller, standing

GERMAN = "+4915123456789"
NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)


def decide(destination=PHONE, now=NOON, timezone="", **settings):
    facts = SimpleNamespace(
        type="new_order",
        channel="email" if "@" in destination else "sms",
        purpose="transactional",
        urgent=False,
        destination=destination,
        timezone=timezone,
        suppressions=[],
        consented=True,
        declined=False,
    )
    return permit(facts, Settings.model_validate(settings), now)


@pytest.mark.parametrize(
    ("entry", "destination", "allowed"),
    [
        (" Ann@Example.COM ", "aNN@example.com", True),
        ("Ann <ann@example.com>", ANN, True),
        ("@EXAMPLE.com", ANN, True),
        ("*@example.com", ANN, True),
        ("@bücher.de", "a@xn--bcher-kva.de", True),
        ("A@Bücher.de", "a@xn--bcher-kva.de", True),
        ("+1 (415) 555-0123", PHONE, True),
        ("0151 23456789", GERMAN, True),
        ("@example.com", "ann@notexample.com", False),
        ("@example.com", "ann@mail.example.com", False),
        ("bo@example.com", ANN, False),
        ("@", ANN, False),
        ("", PHONE, False),
    ],
)
def test_the_allow_list_matches_however_it_is_typed(entry, destination, allowed):
    decision = decide(destination, ALLOW_LIST=[entry], SMS={"DEFAULT_COUNTRY": "DE"})
    assert (decision.rule != "not_allow_listed") is allowed


def test_an_empty_allow_list_keeps_a_copied_backlog_from_everyone(pipeline, configure):
    intents = [order_email(number=1), order_sms(number=2)]
    configure(ALLOW_LIST=[])
    pipeline("smtp", "twilio").drain()

    assert {standing(intent) for intent in intents} == {("skipped", "not_allow_listed")}


@pytest.mark.parametrize(
    ("now", "hours", "until"),
    [
        ("2026-07-01T18:59Z", (21, 8), None),
        ("2026-07-01T19:00Z", (21, 8), "2026-07-02T06:00Z"),
        ("2026-07-02T05:59Z", (21, 8), "2026-07-02T06:00Z"),
        ("2026-07-02T06:00Z", (21, 8), None),
        ("2026-03-28T21:00Z", (21, 8), "2026-03-29T06:00Z"),  # the clocks go forward
        ("2026-10-24T21:00Z", (21, 8), "2026-10-25T07:00Z"),  # and back
        ("2026-03-28T23:30Z", (22, 2), "2026-03-29T01:00Z"),  # 02:00 does not exist
        ("2026-07-01T11:30Z", (13, 15), "2026-07-01T13:00Z"),
    ],
)
def test_quiet_hours_follow_the_recipients_clock(now, hours, until):
    decision = decide(PHONE, datetime.fromisoformat(now), "Europe/Berlin", SMS={"QUIET_HOURS": hours})
    assert decision.not_before == (until and datetime.fromisoformat(until))


@given(
    st.integers(0, 365 * 24 * 4),
    st.sampled_from(["America/New_York", "America/Santiago", "Asia/Kathmandu", "Australia/Lord_Howe"]),
)
def test_a_deferred_sms_is_due_at_eight_local_time_and_allowed_then(quarters, zone):
    now = NOON + timedelta(minutes=15 * quarters)
    until = decide(PHONE, now, zone).not_before or now

    assert now <= until <= now + timedelta(hours=12)
    assert 8 <= until.astimezone(ZoneInfo(zone)).hour < (21 if until == now else 9)
    assert decide(PHONE, until, zone).not_before is None


def test_quiet_hours_defer_only_sms_that_is_not_urgent(pipeline, declare):
    declare("digest")
    with time_machine.travel(datetime(2030, 7, 1, 22, tzinfo=UTC)) as traveller:
        to, workers = seller(phone=GERMAN, timezone="Europe/Berlin"), pipeline("smtp", "twilio")
        record_consent(to, source="test")
        email, sms = notify("digest", event="1", to=to, context=ORDER)
        urgent = notify("new_order", event="1", to=to, context=ORDER)[1]
        workers.drain()
        assert standing(sms) == ("pending", "quiet_hours")
        assert standing(email) == standing(urgent) == ("submitted", "")

        traveller.shift(timedelta(hours=8))
        workers.drain()
        assert standing(sms) == ("submitted", "")


def test_each_country_gets_its_sender_and_others_get_nothing(pipeline, configure, simulator):
    configure(SMS={"ALLOWED_COUNTRIES": ["US", "DE"], "SENDERS": {"DE": "ExampleShop", "US": "+14155550199"}})
    order_sms(GERMAN, 1), order_sms(PHONE, 2)
    jamaican = order_sms("+18762101234", 3)  # shares +1 with the US
    pipeline("twilio").drain()

    senders = {
        sent.destination: parse_qs(sent.payload.decode())["From"] for sent in simulator["twilio"].received
    }
    assert senders == {GERMAN: ["ExampleShop"], PHONE: ["+14155550199"]}
    assert standing(jamaican) == ("skipped", "country_not_allowed")


def test_a_preference_covers_one_type_on_one_channel_and_can_be_changed(pipeline):
    to, workers = seller(phone=PHONE), pipeline("smtp", "twilio")
    record_consent(to, source="test")
    email, sms = notify("new_order", event="1", to=to, context=ORDER)
    set_preference(to, "new_order", "sms", wanted=False)
    workers.drain()
    set_preference(to, "new_order", "sms", wanted=True)
    later = notify("new_order", event="2", to=to, context=ORDER)[1]
    workers.drain()

    assert standing(sms) == ("skipped", "preference")
    assert reloaded(email).state == reloaded(later).state == "submitted"


def test_marketing_needs_its_own_consent_and_the_attempt_names_the_rule(pipeline):
    record_consent(seller(email=ANN), "email", source="test")
    workers, before = pipeline("smtp"), tips()
    workers.drain()
    agree_to_tips()
    tips()
    workers.drain()

    assert standing(before) == ("skipped", "no_consent")
    assert Attempt.objects.get().rule == "recorded_consent"
