from datetime import timedelta

import pytest
from django.utils import timezone

from notifications.api import cancel, notify, notify_many, record_consent
from notifications.ledger import tallies
from notifications.ledger.audit import Staff
from notifications.operations.pausing import park_held, pause
from notifications.reports import waiting
from notifications.reports.dashboard import dashboard_of
from tests.shop import ORDER, order_email, order_notice, order_sms, seller

pytestmark = pytest.mark.django_db


def email():
    return dashboard_of("default", timezone.now()).channels[0]


def figures():
    lately = email().lately
    return lately.on_time, lately.late, lately.abandoned, lately.overdue


def test_with_nothing_due_there_is_no_share():
    report = email()
    assert report.lately.share is None
    assert [period.share for period in report.series] == [None] * 73


def test_the_share_falls_while_work_is_overdue_and_stays_down_when_it_goes_late(pipeline, later):
    running = pipeline("resend")
    order_email(number=1)
    running.drain()
    notify_many([order_notice(number) for number in (2, 3, 4)])
    assert email().lately.share == 1

    later(seconds=61)
    assert figures() == (1, 0, 0, 3)
    assert email().lately.share == 0.25

    running.drain()
    later(seconds=1)
    assert figures() == (1, 3, 0, 0)
    later(minutes=66)
    assert email().lately.share is None
    assert sum(period.submitted for period in email().series) == 4


def test_the_chart_remembers_an_outage_after_it_ends(pipeline, later):
    notify_many([order_notice(number) for number in range(5)])
    later(minutes=30)
    pipeline("resend").drain()
    later(minutes=5)
    assert [period.share for period in email().series[-6:]] == [0, 0, 0, 0, 0, None]


def test_what_was_never_meant_to_go_yet_is_no_miss(pipeline, later):
    notify("new_order", event="o:1", to=seller(), context=ORDER, send_at=timezone.now() + timedelta(hours=1))
    order_sms(number=2, consent=False)
    order_email(number=3)
    cancel(event="order:3")
    pipeline("resend", "twilio").drain()
    later(minutes=30)
    assert dashboard_of("default", timezone.now()).lately.share is None

    later(minutes=32)
    assert figures() == (0, 0, 0, 1)


def test_an_intent_in_review_is_a_miss():
    notify("new_order", event="order:1", to=seller(), context={})
    assert figures() == (0, 0, 1, 0)


def test_a_backlog_longer_than_the_probe_is_counted_from_the_tallies(later, monkeypatch):
    monkeypatch.setattr(waiting, "FRONT", 3)
    notify_many([order_notice(number) for number in range(20)])
    later(minutes=7)
    order_email()
    later(seconds=1)
    assert figures() == (0, 0, 0, 20)


@pytest.mark.parametrize("scope", [{"queue": "send"}, {"type": "new_order"}])
def test_held_rows_age_apart_and_still_miss_the_objective(later, scope):
    order_email()
    pause("default", Staff("ann", "test"), **scope)
    park_held("default", timezone.now())
    later(minutes=2)
    send = email().waits[0]
    assert (send.queue, send.age, round(send.held_age, -1)) == ("send", 0, 120)
    assert figures() == (0, 0, 0, 1)


def test_a_text_that_waits_for_morning_is_never_a_miss(pipeline, declare, configure, later):
    declare("digest", channels=["sms"])
    hour = timezone.now().hour
    configure(SMS={"QUIET_HOURS": (hour, (hour + 2) % 24)})
    to = seller(phone="+14155550123", timezone="UTC")
    record_consent(to, "sms", source="test")
    notify("digest", event="day:1", to=to, context=ORDER)
    running = pipeline("twilio")
    running.drain()
    later(minutes=30)
    assert dashboard_of("default", timezone.now()).lately.missed == 0

    later(minutes=95)
    running.drain()
    later(seconds=1)
    lately = dashboard_of("default", timezone.now()).lately
    assert (lately.submitted, lately.missed) == (1, 0)


def test_a_budget_longer_than_the_tallies_remember_raises_no_false_alarm(declare, later):
    declare("digest", objective=timedelta(days=7))
    order_email(type="digest")
    later(days=3)
    tallies.forget_old_periods("default", timezone.now())
    assert figures() == (0, 0, 0, 0)
    later(days=5)
    assert figures() == (0, 0, 0, 1)
