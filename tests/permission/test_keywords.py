import logging

import pytest
from django.utils import timezone

from notifications.api import record_consent
from notifications.models import Suppression
from notifications.policy.keywords import request_in
from notifications.simulator import Fate
from tests.permission.people import OUR_NUMBER, PHONE, suppressed, text_us
from tests.shop import order_sms, reloaded, seller, standing

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("meaning", "texts"),
    [
        (
            "stop",
            [
                "STOP",
                " stop.\n",
                "Stop all",
                "opt-out",
                '"Unsubscribe"',
                "ＳＴＯＰ",
                "Stop 🛑",
                "ARRÊT",
                "end",
            ],
        ),
        ("start", ["START", "Start!", "un-stop"]),
        ("help", ["help?", "INFO"]),
        (None, ["", "don't stop", "cancel order 8421", "cancel 8421", "yes", "stop by at five"]),
    ],
)
def test_a_whole_message_is_read_as_people_type_it(meaning, texts):
    assert [request_in(text) for text in texts] == [meaning] * len(texts)


def test_stop_to_one_sender_covers_all_our_sms_until_start(pipeline, configure, simulator):
    configure(SMS={"SENDERS": {"US": "+14155550199"}})
    workers, stopped = pipeline("twilio"), order_sms(number=1)
    text_us("Stop", origin="+1 415-555-0123")
    workers.drain()
    text_us("start")
    resumed = order_sms(number=2, consent=False)
    workers.drain()

    assert (standing(stopped), standing(resumed)) == (("suppressed", "stop"), ("submitted", ""))
    assert OUR_NUMBER in Suppression.objects.get().evidence
    assert simulator["twilio"].requests == 1


def test_a_repeated_webhook_does_nothing_even_after_the_opposite_keyword():
    for words, provider_id in [("STOP", "a"), ("STOP", "a"), ("START", "b"), ("STOP", "a")]:
        text_us(words, provider_id)
    assert suppressed() == []

    text_us("STOP", "c")
    text_us("START", "b")
    assert suppressed() == [(PHONE, "stop")]


def test_help_and_other_texts_change_nothing_and_no_number_is_logged(caplog):
    caplog.set_level(logging.INFO, "notifications")
    text_us("HELP")
    text_us("thanks")
    text_us("STOP", origin="SHOP")

    assert [record.event for record in caplog.records] == ["keyword.help", "keyword.no_number"]
    assert PHONE[2:] not in caplog.text
    assert suppressed() == []


def test_start_is_not_a_first_consent(pipeline):
    text_us("START")
    intent = order_sms(consent=False)
    pipeline("twilio").drain()

    assert standing(intent) == ("skipped", "no_consent")


def test_twilios_21610_counts_as_stop_and_is_not_retried(pipeline, simulator, configure):
    configure(SMS={"SENDERS": {"US": OUR_NUMBER}})
    workers, refused = pipeline("twilio"), order_sms(Fate.OPTED_OUT.number, 1)
    workers.drain()
    later = order_sms(Fate.OPTED_OUT.number, 2, consent=False)
    workers.drain()

    assert (standing(refused), standing(later)) == (("failed", "opted_out"), ("suppressed", "stop"))
    assert reloaded(refused).attempts == simulator["twilio"].requests == 1
    assert Suppression.objects.get().evidence == f"twilio reply 400:21610, sender {OUR_NUMBER}"


def test_consent_from_between_two_stops_lifts_nothing():
    text_us("STOP")
    between = timezone.now()
    text_us("STOP")
    record_consent(seller(phone=PHONE), source="form", at=between)

    assert suppressed() == [(PHONE, "stop")]


def test_consent_to_order_alerts_after_a_stop_leaves_marketing_stopped():
    text_us("STOP")
    record_consent(seller(phone=PHONE), source="form")

    assert suppressed() == [(PHONE, "unsubscribe")]
