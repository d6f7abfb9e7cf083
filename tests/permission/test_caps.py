from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pytest
from django.db import connection

from notifications.api import notify_many
from notifications.ledger.caps import forget_old_counts, take_sms_allowance
from notifications.models.caps import CountedSms, SmsCount
from notifications.simulator import Fate
from tests.permission.people import PHONE
from tests.shop import count, order_email, order_notice, order_sms, standing

DAY = date(2026, 7, 1)


def texts_to(*endings):
    notices = [order_notice(number, phone=f"+141555501{ending:02}") for number, ending in enumerate(endings)]
    return sorted(intent.pk for intent in notify_many(notices) if intent.channel == "sms")


def test_a_refused_sms_uses_no_allowance_and_an_allowed_one_counts_once(db):
    ids = texts_to(1, 1, 1, 1, 2, 3, 4)

    assert take_sms_allowance("default", ids[:5], DAY, 2, 4) == {ids[0], ids[1], ids[4]}
    assert take_sms_allowance("default", ids, DAY, 2, 4) == {ids[0], ids[1], ids[4], ids[5]}
    assert take_sms_allowance("default", ids, DAY, 2, None) == set(ids) - {ids[2], ids[3]}
    assert take_sms_allowance("default", ids, DAY, None, 6) == set(ids) - {ids[3]}


def test_workers_that_ask_at_once_never_pass_a_cap(transactional_db):
    ids = texts_to(*range(10), *range(10), *range(10), *range(10))

    def take(share):
        try:
            return {won for one in share for won in take_sms_allowance("default", [one], DAY, 2, 15)}
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        allowed = set().union(*threads.map(take, [ids, ids[::-1], ids[::2], ids[1::2]]))

    assert len(allowed) == 15
    assert max(sorted(SmsCount.objects.values_list("count", flat=True))[:-1]) == 2


def test_only_old_counts_are_forgotten(db):
    old, new = texts_to(1, 1)
    take_sms_allowance("default", [old], DAY, 1, 1)
    take_sms_allowance("default", [new], date(2026, 7, 4), 1, 1)

    assert forget_old_counts("default", datetime(2026, 7, 4, tzinfo=UTC)) is False
    assert CountedSms.objects.get().intent_id == new
    assert {row.day.day for row in SmsCount.objects.all()} == {4}


@pytest.mark.parametrize("cap", ["DAILY_CAP_PER_RECIPIENT", "DAILY_CAP"])
def test_sms_past_a_cap_waits_for_a_person_and_tomorrow_starts_afresh(
    pipeline, configure, simulator, clock, cap
):
    configure(SMS={cap: 3})
    workers = pipeline("twilio", "smtp")
    for number in range(5):
        order_sms(PHONE, number)
    email = order_email(number=9)
    workers.drain()
    assert (simulator["twilio"].requests, count(state="review", reason="sms_cap")) == (3, 2)
    assert standing(email) == ("submitted", "")

    clock(days=1)
    order_sms(PHONE, 6)
    workers.drain()
    assert simulator["twilio"].requests == 4


def test_a_retry_takes_no_second_allowance(pipeline, configure, clock):
    configure(SMS={"DAILY_CAP": 1})
    workers, intent = pipeline("twilio"), order_sms(Fate.RATE_LIMITED_ONCE.number)
    workers.drain()
    clock(minutes=2)
    pipeline().drain()

    assert standing(intent) == ("submitted", "")
