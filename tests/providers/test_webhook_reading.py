import json
from copy import deepcopy
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notifications.evidence import Evidence
from notifications.exceptions import UnreadableInput, WebhookRefused
from notifications.providers.webhooks import VerificationUnavailable
from notifications.simulator import Fate, Simulator
from notifications.simulator.dialects.base import News
from notifications.states import Cause, Outcome
from notifications.testing.conformance import WEBHOOK_URL, as_request
from tests.providers.accounts import APIS, EMAIL_APIS, rig_for, run

JSON_APIS = [*EMAIL_APIS, "telnyx"]
WITHOUT_SECRET = {
    "mailgun": {"webhook_signing_key": ""},
    "postmark": {"webhook_password": ""},
    "resend": {"webhook_secret": ""},
    "sendgrid": {"webhook_public_key": ""},
    "ses": {"topic_arn": ""},
    "telnyx": {"webhook_public_key": ""},
    "twilio": {"auth_token": "", "api_key": "SK1", "api_secret": "secret"},
}


@pytest.fixture(scope="module")
def simulator():
    """Each account has taken one message, which bounces."""
    with Simulator() as simulator:
        for name in APIS:
            rig = rig_for(simulator, name)
            run(rig, rig.send(rig.message(Fate.HARD_BOUNCE)))
        yield simulator


def receipt(simulator, name):
    return as_request(simulator.receipts(name, WEBHOOK_URL)[0])


def event_of(simulator, name, news=News.HARD_BOUNCE):
    return simulator.dialect(name).event(simulator[name].received[0], news)


def read(simulator, name, event):
    return read_signed(simulator, name, simulator.dialect(name).sign(event, "id", WEBHOOK_URL))


def read_signed(simulator, name, webhook):
    return rig_for(simulator, name).provider.read_webhook(as_request(webhook))


@pytest.mark.parametrize("name", APIS)
def test_without_a_secret_even_a_genuine_webhook_is_refused(simulator, name):
    provider = rig_for(simulator, name, **WITHOUT_SECRET[name]).provider
    assert not provider.verifies_webhooks
    with pytest.raises(WebhookRefused, match="until the option"):
        provider.read_webhook(receipt(simulator, name))


@pytest.mark.parametrize("name", ["resend", "sendgrid", "ses", "telnyx", "twilio"])
def test_an_altered_body_is_refused(simulator, name):
    request, its_id = receipt(simulator, name), simulator[name].received[0].provider_id.encode()
    with pytest.raises(WebhookRefused, match="does not match"):
        rig_for(simulator, name).provider.read_webhook(
            replace(request, body=request.body.replace(its_id, b"1"))
        )


@pytest.mark.parametrize(
    ("name", "option"), [("mailgun", "webhook_signing_key"), ("postmark", "webhook_password")]
)
def test_another_secret_is_refused(simulator, name, option):
    with pytest.raises(WebhookRefused, match="does not match"):
        rig_for(simulator, name, **{option: "other"}).provider.read_webhook(receipt(simulator, name))


@pytest.mark.parametrize(
    ("name", "minutes"), [("resend", 6), ("telnyx", 6), ("ses", 121), ("mailgun", 541), ("sendgrid", 1501)]
)
def test_a_replay_after_the_window_is_refused(simulator, name, minutes):
    request = receipt(simulator, name)
    late = replace(request, received_at=request.received_at + timedelta(minutes=minutes))
    with pytest.raises(WebhookRefused, match="replay window"):
        rig_for(simulator, name).provider.read_webhook(late)


def test_a_mailgun_signature_reused_on_another_body_keeps_its_event_id(simulator):
    provider, request = rig_for(simulator, "mailgun").provider, receipt(simulator, "mailgun")
    other = json.dumps(json.loads(request.body) | {"event-data": {"id": "new", "event": "complained"}})
    [first], [second] = (
        provider.read_webhook(one) for one in (request, replace(request, body=other.encode()))
    )
    assert first.event_id == second.event_id


@pytest.mark.parametrize("name", APIS)
@settings(max_examples=20)
@given(junk=st.text(max_size=30), body=st.binary(max_size=40))
def test_junk_is_refused_and_never_crashes(simulator, name, junk, body):
    request = receipt(simulator, name)
    with pytest.raises(WebhookRefused):
        rig_for(simulator, name).provider.read_webhook(
            replace(request, headers=dict.fromkeys(request.headers, junk), body=body)
        )


def damaged(document):
    """Copies with one value, at any depth, absent, null or of another type."""
    if not isinstance(document, dict | list):
        return
    for key in document if isinstance(document, dict) else range(len(document)):
        for value in (None, [], 7, "x", *damaged(document[key])):
            copy = deepcopy(document)
            copy[key] = value
            yield copy
        del copy[key]
        yield deepcopy(copy)


@pytest.mark.parametrize("name", JSON_APIS)
def test_any_null_absent_or_mistyped_field_is_tolerated(simulator, name):
    provider, sign = rig_for(simulator, name).provider, simulator.dialect(name).sign
    event = event_of(simulator, name)
    for broken in damaged(event[0] if name == "sendgrid" else event):
        [told] = provider.read_webhook(as_request(sign(broken, "id", WEBHOOK_URL)))
        assert isinstance(told, Evidence)
        assert json.loads(told.detail) == broken


@pytest.mark.parametrize("name", JSON_APIS)
def test_deep_nesting_is_refused(simulator, name):
    deep = []
    for _ in range(220):
        deep = [deep]
    with pytest.raises((UnreadableInput, WebhookRefused), match="recursion limit"):
        read(simulator, name, deep)


def test_ses_tells_a_delivery_and_then_a_bounce_of_one_message(simulator):
    [delivery] = read(simulator, "ses", event_of(simulator, "ses", News.DELIVERED))
    [bounce] = read(simulator, "ses", event_of(simulator, "ses"))
    assert (delivery.outcome, bounce.outcome) == (Outcome.DELIVERED, Outcome.BOUNCED)
    assert delivery.reference == bounce.reference == simulator["ses"].received[0].reference


@pytest.mark.parametrize("name", EMAIL_APIS)
def test_a_policy_block_that_the_provider_calls_a_hard_bounce_does_not_suppress(simulator, name):
    text = json.dumps(event_of(simulator, name)).replace("5.1.1 No such user", "5.7.1 Poor reputation")
    assert read(simulator, name, json.loads(text))[0].cause is Cause.REJECTED


@pytest.mark.parametrize("name", ["twilio", "telnyx"])
def test_an_inbound_text_is_read(simulator, name):
    [text] = read_signed(simulator, name, simulator.inbound(name, "+14155550123", "STOP ✋", WEBHOOK_URL))
    assert (text.origin, text.our_number, text.text) == ("+14155550123", "+16055550199", "STOP ✋")


@pytest.mark.parametrize(
    ("signed", "configured"), [("", ":8443"), (":8443", ":8443"), (":443", ""), ("", ":443")]
)
def test_twilio_may_sign_the_public_address_with_or_without_its_port(simulator, signed, configured):
    address = "https://shop.example.com{}/hook/?reference=abc"
    webhook = simulator.dialect("twilio").sign(event_of(simulator, "twilio"), "", address.format(signed))
    assert (
        read_signed(simulator, "twilio", webhook._replace(url=address.format(configured)))[0].reference
        == "abc"
    )


def test_sns_on_someone_elses_topic_is_refused(simulator):
    fields = {
        "Type": "Notification",
        "Message": "{}",
        "TopicArn": "arn:aws:sns:us-east-1:111111111111:theirs",
    }
    with pytest.raises(WebhookRefused, match="topic"):
        read_signed(simulator, "ses", simulator.dialect("ses").envelope(fields, WEBHOOK_URL))


def test_a_certificate_is_fetched_only_from_sns_and_only_once():
    with Simulator({"ses": "ses", "elsewhere": "ses"}) as simulator:
        with pytest.raises(WebhookRefused, match="not SNS's own"):
            read_signed(simulator, "ses", simulator.dialect("elsewhere").sign({}, "id", WEBHOOK_URL))
        simulator.set_fault("ses", "server-error")
        with pytest.raises(VerificationUnavailable):
            read(simulator, "ses", {})
        simulator.reset()
        read(simulator, "ses", {})
        read(simulator, "ses", {})
        assert (simulator["ses"].lookups, simulator["elsewhere"].lookups) == (1, 0)


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_subscription_is_confirmed(simulator, version):
    sns = simulator.dialect("ses")
    read(simulator, "ses", {})
    before = simulator["ses"].lookups
    fields = {"Type": "SubscriptionConfirmation", "MessageId": "1", "Message": "Confirm", "Token": "t"}
    fields["SubscribeURL"] = f"{sns.url}/?Action=ConfirmSubscription&Token=t"
    assert read_signed(simulator, "ses", sns.envelope(fields, WEBHOOK_URL, version)) == []
    assert simulator["ses"].lookups == before + 1
