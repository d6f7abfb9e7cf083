"""Inputs that have gone wrong in other notification systems, from intake to the provider."""

from email import message_from_bytes, policy

import pytest
from django.contrib.auth.models import User

from notifications.api import notify, notify_many, record_consent
from notifications.models import Attempt, Suppression
from notifications.simulator import smtp
from tests.shop import ORDER, count, order_notice, reloaded, seller, standing


def order(to, **context):
    return notify("new_order", event="order:8421", to=to, context=ORDER | context)


def only_email(simulator):
    [received] = simulator["smtp"].received
    return message_from_bytes(received.payload, policy=policy.default)


@pytest.mark.parametrize(
    ("command", "reply", "state"),
    [
        (b"DATA", b"503 5.5.1 Bad sequence of commands\r\n", "failed"),
        (b"MAIL", b"451 4.4.2 Timeout waiting for data\r\n", "retrying"),
    ],
)
def test_a_refusal_of_the_first_of_fifty_stays_on_its_row_and_suppresses_nobody(
    pipeline, simulator, monkeypatch, command, reply, state
):
    answer, refusals = smtp._Connection._command, [reply]

    def refuse_once(self, line):
        return refusals.pop() if refusals and line.startswith(command) else answer(self, line)

    monkeypatch.setattr(smtp._Connection, "_command", refuse_once)
    notify_many(order_notice(number) for number in range(50))
    pipeline("smtp").drain()

    assert (count(state="submitted"), len(simulator["smtp"].received), count(state=state)) == (49, 49, 1)
    assert not Suppression.objects.exists()


@pytest.mark.parametrize("name", ["Doe, Jane", '<a href="https://example.com">Jane</a>'])
def test_an_odd_name_and_title_arrive_as_one_recipient_and_one_line(pipeline, simulator, name):
    order(seller(email="jane@example.com", name=name), listing_title="Har\0bour\nat\ud800 dusk")
    pipeline("smtp").drain()

    email = only_email(simulator)
    assert [(to.display_name, to.addr_spec) for to in email["To"].addresses] == [(name, "jane@example.com")]
    assert "Harbour at dusk" in email["Subject"]


def test_the_provider_receives_a_plain_apostrophe_in_a_text(pipeline, simulator):
    to = seller(email=None, phone="+14155550123")
    record_consent(to, "sms", source="test")
    order(to, listing_title="We're open")
    pipeline("twilio").drain()

    assert "We're open" in simulator["twilio"].received[0].text


@pytest.mark.parametrize(("wanted", "used"), [("pt-BR", "en"), ("de-AT", "de")])
def test_the_attempt_records_the_locale_that_was_used(pipeline, wanted, used):
    order(seller(locale=wanted))
    pipeline("smtp").drain()

    assert Attempt.objects.get().locale == used


def test_a_model_instance_in_the_context_goes_to_review_under_its_key(db):
    intent = order(seller(), seller_name=User(username="ann"))[0]

    assert standing(intent) == ("review", "bad_data")
    assert "'seller_name'" in reloaded(intent).note
