"""The adapters and the simulator share an author, so both are checked against other people's software."""

import json
from email import message_from_string, policy
from urllib.parse import parse_qsl

import pytest
from django.core.mail import EmailMultiAlternatives, get_connection

from notifications.simulator import Fate, Simulator
from notifications.states import Cause, Outcome
from notifications.testing.conformance import WEBHOOK_URL, as_request
from tests.providers.accounts import full_email, rig_for, run

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore::DeprecationWarning")]


@pytest.fixture
def simulator():
    with Simulator() as simulator:
        yield simulator


def believed_receipt(simulator, name):
    rig = rig_for(simulator, name)
    run(rig, rig.send(rig.message()))
    [webhook] = simulator.receipts(name, WEBHOOK_URL)
    assert rig.provider.read_webhook(as_request(webhook))[0].outcome is Outcome.DELIVERED
    return webhook, simulator.provider(name)["OPTIONS"]


def test_twilios_validator_agrees(simulator):
    from twilio.request_validator import RequestValidator

    (url, headers, body), options = believed_receipt(simulator, "twilio")
    form = dict(parse_qsl(body.decode()))
    assert RequestValidator(options["auth_token"]).validate(url, form, headers["X-Twilio-Signature"])


def test_svix_agrees(simulator):
    from svix.webhooks import Webhook, WebhookVerificationError

    (_, headers, body), options = believed_receipt(simulator, "resend")
    Webhook(options["webhook_secret"]).verify(body, headers)
    with pytest.raises(WebhookVerificationError):
        Webhook(options["webhook_secret"]).verify(body + b" ", headers)


def test_sendgrids_verifier_agrees(simulator):
    from sendgrid.helpers.eventwebhook import EventWebhook, EventWebhookHeader

    (_, headers, body), options = believed_receipt(simulator, "sendgrid")
    proof = headers[EventWebhookHeader.SIGNATURE], headers[EventWebhookHeader.TIMESTAMP]
    assert EventWebhook(options["webhook_public_key"]).verify_signature(body.decode(), *proof)


def test_telnyxs_sdk_verifies_our_webhook_and_makes_our_request(simulator):
    from telnyx import Telnyx
    from telnyx.lib.webhook_verification import verify_webhook_signature

    (url, headers, body), options = believed_receipt(simulator, "telnyx")
    verify_webhook_signature(body, headers, options["webhook_public_key"])
    ours = simulator["telnyx"].received[0]
    with Telnyx(api_key=options["api_key"], base_url=options["base_url"] + "/v2", max_retries=0) as client:
        client.messages.send(to=ours.destination, from_=options["sender"], text=ours.text, webhook_url=url)
    assert json.loads(simulator["telnyx"].received[1].payload) == json.loads(ours.payload)


@pytest.mark.parametrize(("name", "secret"), [("resend", "api_key"), ("postmark", "server_token")])
def test_anymail_sends_to_the_simulator_with_the_same_fields(simulator, name, secret):
    rig, options = rig_for(simulator, name), simulator.provider(name)["OPTIONS"]
    message = rig.message()
    backend = get_connection(
        f"anymail.backends.{name}.EmailBackend", api_url=options["base_url"], **{secret: options[secret]}
    )
    mail = EmailMultiAlternatives(
        message.subject, message.text, "Shop <orders@example.com>", [message.destination], connection=backend
    )
    mail.attach_alternative(message.html, "text/html")
    assert mail.send() == 1
    ours = json.loads(rig.provider.build(message).replace(b'\\"Shop\\"', b"Shop"))
    assert json.loads(simulator[name].received[0].payload).items() <= ours.items()


def aws_client(service, options):
    import boto3

    keys = {
        "aws_access_key_id": options["access_key_id"],
        "aws_secret_access_key": options["secret_access_key"],
    }
    return boto3.client(service, region_name=options["region"], endpoint_url=options["base_url"], **keys)


def test_boto3_makes_our_request_and_reads_the_simulators_insights(simulator):
    from notifications.mime import build_mime

    rig = rig_for(simulator, "ses")
    message, client = rig.message(Fate.HARD_BOUNCE), aws_client("sesv2", simulator.provider("ses")["OPTIONS"])
    ours = json.loads(rig.provider.build(message))
    sent = client.send_email(**ours | {"Content": {"Raw": {"Data": build_mime(message)}}})
    assert json.loads(simulator["ses"].received[0].payload) == ours
    bounce = client.get_message_insights(MessageId=sent["MessageId"])["Insights"][0]["Events"][-1]
    assert set(bounce["Details"]["Bounce"]) == {"BounceType", "BounceSubType", "DiagnosticCode"}
    client.close()


def test_moto_takes_our_email_once_its_sender_is_verified(simulator):
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.server import ThreadedMotoServer
    from moto.ses.models import ses_backends

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        rig = rig_for(simulator, "ses", base_url=f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        message, backend = full_email(rig), ses_backends[DEFAULT_ACCOUNT_ID]["us-east-1"]
        refused = run(rig, rig.send(message))
        assert (refused.outcome, refused.cause in (Cause.ACCOUNT, Cause.REJECTED)) == (Outcome.REFUSED, True)
        backend.verify_email_identity(message.sender.address)
        sent = run(rig, rig.send(message))
    finally:
        server.stop()
        server._server.server_close()
    [kept] = backend.sent_messages
    assert sent.provider_id == kept.id
    assert message_from_string(kept.raw_data, policy=policy.default)["Subject"] == message.subject
