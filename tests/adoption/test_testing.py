from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.test import TestCase
from django.utils import timezone

from notifications.api import notify, notify_many
from notifications.testing import Sandbox, assert_not_notified, assert_notified, drain
from tests.shop import ORDER, count, order_email, order_notice, order_sms, reloaded, seller, standing

pytestmark = pytest.mark.django_db


class OrdinaryTestCase(TestCase):
    def test_drain_renders_email_and_sms_with_no_provider_settings(self):
        order_email(number=1)
        order_sms(number=2)
        sandbox = self.enterContext(Sandbox())
        sandbox.drain()

        assert "8421" in sandbox.emails[0].subject
        assert sandbox.sms[0].destination == "+14155550123"
        assert len(sandbox.outbox) == 2


def test_assertions_match_on_each_field_and_list_the_ledger_when_they_fail():
    intent = order_email()
    for match in [{"to": "ann@example.com"}, {"context": {"total": Decimal("49.00")}}, {"state": "pending"}]:
        assert assert_notified("new_order", event="order:8421", **match) == [intent]
    assert len(assert_notified("new_order", to="seller:73")) == 2
    assert_not_notified("seller_welcome")

    for miss in [{"to": "seller:1"}, {"context": {"total": 1}}, {"context": {"typo": None}}, {"event": "x"}]:
        with pytest.raises(AssertionError, match="new_order:order:8421:seller:73:email"):
            assert_notified("new_order", **miss)
    with pytest.raises(AssertionError, match="Expected no such"):
        assert_not_notified(channel="email")
    with pytest.raises(LookupError, match="Did you mean"):
        assert_not_notified("new_ordre")


@pytest.mark.parametrize(
    ("answers", "at_once", "in_the_end", "accepted"),
    [
        (["deliver"], "submitted", "delivered", 1),
        (["bounce"], "submitted", "failed", 1),
        (["refuse"], "failed", "failed", 0),
        (["defer", "defer"], "retrying", "delivered", 1),
        (["defer"] * 8, "retrying", "review", 0),
        (["timeout"], "unknown", "delivered", 1),
        (["timeout", "timeout"], "unknown", "review", 0),
        (["no_receipt"], "submitted", "unconfirmed", 1),
    ],
)
def test_scripted_answers_play_out_without_sleeping(answers, at_once, in_the_end, accepted):
    with Sandbox() as sandbox:
        sandbox.script("Ann@example.com", *answers)
        intent = order_email()
        sandbox.drain()
        assert reloaded(intent).state == at_once
        sandbox.drain(skip_waits=True)
        assert (reloaded(intent).state, len(sandbox.outbox)) == (in_the_end, accepted)
    assert timezone.now() - reloaded(intent).created_at < timedelta(minutes=3)


def test_more_than_a_window_of_messages_is_drained_to_the_end():
    notify_many(map(order_notice, range(120)))
    assert len(drain(skip_waits=True)) == count(state="delivered") == 120


def test_bad_data_fails_the_test_even_if_it_never_drains():
    with pytest.raises(AssertionError, match="'total' is missing"), Sandbox():
        notify("new_order", event="1", to=seller(), context={k: v for k, v in ORDER.items() if k != "total"})
    with pytest.raises(AssertionError, match="cannot be rendered"):
        assert_notified("new_order")
    with Sandbox(strict=False) as sandbox:
        sandbox.drain()


def test_a_template_that_fails_at_render_time_fails_the_drain(template_dir):
    (template_dir / "new_order/v1/en/email.txt").write_text("{{ misspelt }}")
    order_email()
    with pytest.raises(AssertionError, match="misspelt"):
        drain()


def test_real_providers_are_never_reached_even_when_set_inside_the_sandbox(configure, simulator, settings):
    configure(PROVIDERS=simulator.providers("smtp"), ALLOW_LIST=[])
    real = settings.NOTIFICATIONS
    first = order_email(number=1)
    assert len(drain()) == 1
    with Sandbox() as sandbox, TestCase().settings(NOTIFICATIONS=real):
        order_email(number=2)
        sandbox.drain(skip_waits=True)

    assert (len(sandbox.outbox), simulator["smtp"].requests) == (1, 0)
    assert standing(first) == ("delivered", "")
    assert real == settings.NOTIFICATIONS


def test_a_drain_leaves_the_settings_of_the_tests_transaction_as_they_were():
    def database_settings():
        with connection.cursor() as cursor:
            cursor.execute("SELECT name, setting FROM pg_settings WHERE name NOT LIKE 'plpgsql%'")
            return dict(cursor.fetchall())

    before = database_settings()
    order_email()
    assert drain(skip_waits=True)
    assert database_settings() == before
