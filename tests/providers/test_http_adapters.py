import asyncio
import json
import sys
import time
from base64 import b64decode
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import formatdate

import pytest

from notifications.exceptions import RenderError
from notifications.messages import Mailbox
from notifications.providers import transport
from notifications.providers.transport import Reply
from notifications.simulator import Fate, Simulator
from notifications.states import Cause, Outcome
from tests.providers.accounts import APIS, EMAIL_APIS, rig_for, run


@pytest.fixture
def simulator():
    with Simulator() as simulator:
        yield simulator


@pytest.mark.parametrize(
    ("name", "status", "body", "outcome", "cause"),
    [
        ("resend", 429, {"name": "daily_quota_exceeded"}, "refused", "account"),
        ("resend", 403, {"name": "validation_error"}, "refused", "account"),
        ("resend", 503, None, "unknown", "provider_down"),
        ("resend", 308, None, "refused", "account"),
        ("resend", 200, {"id": None}, "unknown", "provider_down"),
        ("twilio", 400, {"code": 99999}, "refused", "unfamiliar"),
        ("twilio", 400, {"code": 21606}, "refused", "account"),
        ("telnyx", 409, {"errors": [{"code": "40300"}]}, "refused", "opted_out"),
        ("postmark", 200, {"ErrorCode": 406}, "refused", "rejected"),
        ("postmark", 200, {"MessageID": "a"}, "accepted", ""),
        ("postmark", 422, {"ErrorCode": 300, "Message": "Invalid 'Reply-To' address"}, "refused", "rejected"),
        (
            "ses",
            400,
            {"__type": "MessageRejected", "message": "Address is not verified"},
            "refused",
            "account",
        ),
        ("ses", 400, {"__type": "SendingPausedException"}, "refused", "account"),
        ("sendgrid", 413, "<html>", "refused", "rejected"),
    ],
)
def test_replies_are_classified(simulator, name, status, body, outcome, cause):
    rig = rig_for(simulator, name)
    simulator.set_reply(name, status, body)
    evidence = run(rig, rig.send(rig.message()))
    assert (evidence.outcome, evidence.cause) == (outcome, cause)


def test_the_wait_is_read_from_seconds_a_date_or_an_epoch(simulator):
    def wait(headers):
        return rig_for(simulator, "resend").provider.read_failure(Reply(429, headers, b""), None).retry_after

    assert wait({"Retry-After": "7"}) == 7
    assert wait({"Retry-After": formatdate(time.time() + 600, usegmt=True)}) == pytest.approx(600, abs=20)
    assert wait({"X-RateLimit-Reset": str(time.time() + 600)}) == pytest.approx(600, abs=20)
    assert [wait({"Retry-After": text}) for text in ("nan", "soon", "-1", "99999")] == [None, None, 0, 3600]


def test_an_oversized_reply_is_unknown(simulator, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 10)
    rig = rig_for(simulator, "resend")
    assert run(rig, rig.send(rig.message())).status == "reply_too_large"


@pytest.mark.parametrize("name", ["resend", "telnyx"])
def test_a_repeat_while_the_first_request_runs_is_unknown(simulator, name):
    rig = rig_for(simulator, name)
    simulator[name].latency, message = 0.4, rig.message()

    async def twice():
        return await asyncio.gather(rig.send(message), rig.send(message))

    told = {(evidence.outcome, evidence.cause) for evidence in run(rig, twice())}
    assert told == {(Outcome.ACCEPTED, Cause.NONE), (Outcome.UNKNOWN, Cause.TEMPORARY)}


@pytest.mark.parametrize("name", EMAIL_APIS)
def test_only_the_destination_is_a_recipient(simulator, name):
    rig, other = rig_for(simulator, name), (Mailbox("other@example.com"),)
    message = replace(rig.message(), to=other, cc=other, headers=(("Bcc", "hidden@example.com"),))
    run(rig, rig.send(message))
    [received] = simulator[name].received
    assert received.destination == message.destination
    assert b"hidden@" not in received.payload
    if name == "ses":
        assert b"Cc: other@" in b64decode(json.loads(received.payload)["Content"]["Raw"]["Data"])
    else:
        assert (b"other@" in received.payload) == (name == "mailgun")  # shown in its MIME


@pytest.mark.parametrize("name", ["resend", "postmark"])
def test_a_body_that_the_api_cannot_carry_is_not_dropped_silently(simulator, name):
    rig = rig_for(simulator, name)
    with pytest.raises(RenderError, match="only a text and an HTML body"):
        rig.provider.build(replace(rig.message(), alternatives=(("text/calendar", "BEGIN"),)))


def test_resend_does_not_guess_the_kind_of_a_polled_bounce(simulator):
    rig = rig_for(simulator, "resend")
    sent = run(rig, rig.send(rig.message(Fate.HARD_BOUNCE)))
    found = run(rig, rig.provider.lookup(sent.provider_id))
    assert (found.outcome, found.cause) == (Outcome.BOUNCED, Cause.UNFAMILIAR)


def test_twilio_searches_past_the_first_page_and_leaves_out_other_texts_and_older_ones(simulator):
    rig = rig_for(simulator, "twilio")
    message, now = rig.message(), datetime.now(UTC)
    sent = run(rig, rig.send(message))
    for _ in range(120):
        simulator["twilio"].accept("", message.destination, b"").text = "Another"
    assert [one.provider_id for one in run(rig, rig.provider.search(message, now))] == [sent.provider_id]
    assert run(rig, rig.provider.search(message, now + timedelta(minutes=5)))[0].status == "not_found"


@pytest.mark.parametrize("name", APIS)
def test_credentials_are_checked_without_sending(simulator, name):
    secret = {"postmark": "server_token", "ses": "secret_access_key", "twilio": "auth_token"}.get(
        name, "api_key"
    )
    right = rig_for(simulator, name, **{secret: "simulator-api-key\n"})
    wrong = rig_for(simulator, name, **{secret: "wrong"})
    assert run(right, right.provider.check_credentials()).outcome is Outcome.ACCEPTED
    assert run(wrong, wrong.provider.check_credentials()).cause is Cause.ACCOUNT
    assert simulator[name].requests == 0


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("resend", "api_key", None),
        ("resend", "api_key", "a\nb"),
        ("resend", "base_url", "ftp://127.0.0.1"),
        ("resend", "webhook_secret", "whsec_!"),
        ("twilio", "sender", ""),
        ("telnyx", "webhook_public_key", "AAAA"),
        ("sendgrid", "webhook_public_key", "AAAA"),
        ("ses", "region", "Ireland"),
        ("ses", "topic_arn", "events"),
        ("ses", "insights", "no"),
    ],
)
def test_a_bad_option_is_named(simulator, name, option, value):
    with pytest.raises(ValueError, match=option):
        rig_for(simulator, name, **{option: value})


def test_ses_without_botocore_names_the_extra(simulator, monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore", None)
    with pytest.raises(ValueError, match=r"notifications\[ses\]"):
        rig_for(simulator, "ses")


def test_ses_finds_credentials_in_the_environment(simulator, monkeypatch):
    # The environment comes first in botocore's chain, so nothing later in it is asked.
    options = simulator.provider("ses")["OPTIONS"]
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", options["access_key_id"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", options["secret_access_key"])
    rig = rig_for(simulator, "ses", access_key_id="", secret_access_key="")
    assert run(rig, rig.send(rig.message())).outcome is Outcome.ACCEPTED
