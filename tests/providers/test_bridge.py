import asyncio
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from django.core import mail
from django.core.mail.backends.base import BaseEmailBackend

from config.embedded.process import free_port
from notifications.messages import Attachment, Mailbox
from notifications.providers.bridge import DjangoBridge
from notifications.simulator.record import Account, Answer
from notifications.simulator.smtp import SmtpServer
from notifications.states import Cause, Outcome
from tests.emails import REFERENCE, an_email

SHARED_WITH_OTHERS = an_email(
    "hidden@example.com",
    to=(Mailbox("ann@example.com", "Doe, Zoë"),),
    cc=(Mailbox("bo@example.com"),),
    subject="Grüße\nBcc: eve@example.com",
    headers=(("List-Unsubscribe", f"<https://shop.example.com/{'t' * 200}>"),),
    attachments=(
        Attachment("logo.png", b"png", "image/png", "logo"),
        Attachment("ü.txt", b"hi", "text/plain"),
    ),
)


class Scripted(BaseEmailBackend):
    def __init__(self, on_open=bool, on_send=bool, on_close=bool, **options):
        super().__init__(**options)
        self.open, self.on_send, self.close = on_open, on_send, on_close

    def send_messages(self, messages):
        return self.on_send()


def fail():
    raise ConnectionRefusedError("ann@example.com")


async def send_with(bridge, email=None, still_ours=lambda: True):
    email = email or an_email()
    try:
        return await bridge.send(email, bridge.build(email), still_ours)
    finally:
        await bridge.close()


def send(backend, email=None, **options):
    return asyncio.run(send_with(DjangoBridge(backend, **options), email))


async def through_smtp(email=None, fault=None, **arguments):
    async with SmtpServer(Account("smtp")) as server:
        server.account.set_fault(fault)
        bridge = DjangoBridge(
            "django.core.mail.backends.smtp.EmailBackend", host="127.0.0.1", port=server.port
        )
        return await send_with(bridge, email, **arguments), server.account.received, bridge


def test_only_the_destination_gets_it_and_in_our_bytes():
    evidence, (received,), bridge = asyncio.run(through_smtp(SHARED_WITH_OTHERS))
    assert (evidence.outcome, received.destination) == (Outcome.ACCEPTED, "hidden@example.com")
    assert received.payload == bridge.build(SHARED_WITH_OTHERS)


@pytest.mark.parametrize(
    ("fault", "outcome", "cause"),
    [
        (Answer.DOWN, Outcome.REFUSED, Cause.PROVIDER_DOWN),
        (Answer.BAD_ADDRESS, Outcome.REFUSED, Cause.BAD_ADDRESS),
        (Answer.CONTENT_REJECTED, Outcome.REFUSED, Cause.REJECTED),
        (Answer.LOSE_REPLY, Outcome.UNKNOWN, Cause.PROVIDER_DOWN),
        (Answer.RUBBISH, Outcome.UNKNOWN, Cause.PROVIDER_DOWN),
    ],
)
def test_smtp_errors_are_refusals_only_when_they_prove_it(fault, outcome, cause):
    evidence, *_ = asyncio.run(through_smtp(fault=fault))
    assert (evidence.outcome, evidence.cause) == (outcome, cause)


def test_nothing_is_sent_after_the_lease_or_to_an_address_that_django_would_alter():
    evidence, received, _ = asyncio.run(through_smtp(still_ours=lambda: False))
    assert (evidence.cause, received) == (Cause.TOO_LATE, [])
    evidence, received, _ = asyncio.run(through_smtp(an_email("ñandu@example.com")))
    assert (evidence.cause, received) == (Cause.REJECTED, [])


def test_djangos_other_backends_work(tmp_path):
    send("django.core.mail.backends.locmem.EmailBackend", SHARED_WITH_OTHERS)
    send("django.core.mail.backends.filebased.EmailBackend", file_path=tmp_path)
    assert mail.outbox[0].recipients() == ["hidden@example.com"]
    assert REFERENCE in next(tmp_path.iterdir()).read_text()


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ({"on_open": fail}, Outcome.REFUSED),
        ({"on_send": fail}, Outcome.UNKNOWN),
        ({"on_send": lambda: 0}, Outcome.UNKNOWN),
        ({"on_send": lambda: 1, "on_close": fail}, Outcome.ACCEPTED),
    ],
)
def test_an_unfamiliar_error_is_judged_by_when_it_came(script, outcome):
    evidence = send(f"{__name__}.Scripted", **script)
    assert evidence.outcome is outcome
    assert "@" not in evidence.status


@pytest.mark.parametrize(("stuck", "outcome"), [("on_open", Outcome.REFUSED), ("on_send", Outcome.UNKNOWN)])
def test_a_stuck_backend_times_out_and_begins_no_send_afterwards(stuck, outcome):
    released, closed, sent = threading.Event(), threading.Event(), threading.Event()
    script = {"on_send": sent.set, "on_close": closed.set, stuck: released.wait}
    evidence = send(f"{__name__}.Scripted", timeout=0.3, **script)
    released.set()
    assert closed.wait(5)
    assert (evidence.outcome, sent.is_set()) == (outcome, False)


def test_our_own_backend_and_its_subclasses_are_refused(monkeypatch):
    ours = type("EmailBackend", (BaseEmailBackend,), {"__module__": "notifications.mail"})
    monkeypatch.setitem(
        sys.modules, "shop_mail", SimpleNamespace(Backend=type("Backend", (ours,), {}), __spec__=None)
    )
    with pytest.raises(ValueError, match="back to us"):
        DjangoBridge("shop_mail.Backend")


@pytest.mark.parametrize("path", ["absent.Backend", "json.loads"])
def test_a_wrong_path_is_named(path):
    with pytest.raises(ValueError, match=path):
        DjangoBridge(path)


@pytest.fixture
def api():
    """Answers every POST with `api.status` and `api.reply`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.reply)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posted, server.url = [], f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.full
@pytest.mark.parametrize(
    ("status", "reply", "outcome", "cause"),
    [
        (200, b'{"id": "e1"}', Outcome.ACCEPTED, Cause.NONE),
        (200, b"<html>", Outcome.UNKNOWN, Cause.PROVIDER_DOWN),
        (401, b"{}", Outcome.REFUSED, Cause.ACCOUNT),
        (429, b"{}", Outcome.REFUSED, Cause.RATE_LIMITED),
        (500, b"{}", Outcome.UNKNOWN, Cause.PROVIDER_DOWN),
    ],
)
def test_anymail_posts_to_the_destination_alone_and_its_errors_are_read(api, status, reply, outcome, cause):
    api.status, api.reply = status, reply
    evidence = send("anymail.backends.resend.EmailBackend", SHARED_WITH_OTHERS, api_key="k", api_url=api.url)

    assert (evidence.outcome, evidence.cause) == (outcome, cause)
    assert evidence.provider_id == ("e1" if outcome is Outcome.ACCEPTED else "")
    (posted,) = api.posted
    assert (posted["to"], posted.get("cc")) == (["hidden@example.com"], None)
    assert [file.get("content_id") for file in posted["attachments"]] == ["logo", None]


@pytest.mark.full
def test_anymail_that_cannot_connect_is_a_refusal():
    url = f"http://127.0.0.1:{free_port()}/"
    assert send("anymail.backends.resend.EmailBackend", api_key="k", api_url=url).outcome is Outcome.REFUSED


@pytest.mark.full
def test_boto3_makes_no_hidden_second_request(api):
    api.status, api.reply = 500, b"{}"
    client = {"endpoint_url": api.url, "region_name": "us-east-1"}
    client |= {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    evidence = send("anymail.backends.amazon_ses.EmailBackend", SHARED_WITH_OTHERS, client_params=client)

    assert evidence.outcome is Outcome.UNKNOWN
    assert [posted["Destination"] for posted in api.posted] == [{"ToAddresses": ["hidden@example.com"]}]
