import asyncio
import ssl
from contextlib import asynccontextmanager
from functools import wraps

import pytest
import trustme
import uvloop

from notifications.messages import Attachment
from notifications.providers import smtp_session
from notifications.providers.smtp import Smtp
from notifications.simulator.record import Account, Answer, Fate
from notifications.simulator.smtp import EXTENSIONS, SmtpServer
from notifications.states import Cause, Outcome
from tests.emails import REFERENCE, an_email

LOGIN = {"username": "shop", "password": "secret"}
with_and_without_extensions = pytest.mark.parametrize("extensions", [EXTENSIONS, ()])


def on_both_loops(test):
    @wraps(test)
    def run(**arguments):
        uvloop.run(test(**arguments))
        asyncio.run(test(**arguments))

    return run


@asynccontextmanager
async def connected(options=None, **server_options):
    async with SmtpServer(Account("smtp"), **server_options) as server:
        smtp = Smtp("127.0.0.1", server.port, local_hostname="test", **options or {})
        try:
            yield smtp, server
        finally:
            await smtp.close()


@asynccontextmanager
async def scripted(replies, **options):
    """A server that answers each verb from `replies`, or else agrees. Yields the lines that it heard."""
    heard, handlers = [], []
    replies = {"EHLO": "250-x\r\n250-DSN\r\n250 PIPELINING", "DATA": "354 Go"} | replies

    async def serve(reader, writer):
        handlers.append(asyncio.current_task())
        writer.write(replies.get("greeting", "220 Hello").encode() + b"\r\n")
        try:
            async for line in reader:
                heard.append(line.decode().rstrip())
                if (verb := heard[-1][:4]) in ("EHLO", "HELO", "MAIL", "RCPT", "DATA", "RSET", "."):
                    reply = replies.get(verb, "250 Ok")
                    reply = reply.pop(0) if isinstance(reply, list) else reply
                    writer.write(reply.encode() + b"\r\n" if reply else b"")
        except ConnectionError:
            pass
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        smtp = Smtp("127.0.0.1", server.sockets[0].getsockname()[1], local_hostname="test", **options)
        yield smtp, heard
        await smtp.close()
        await asyncio.gather(*handlers)


async def send(smtp, email=None, still_ours=lambda: True):
    email = email or an_email()
    return await smtp.send(email, smtp.build(email), still_ours)


def meaning(evidence):
    return evidence.outcome, evidence.cause


@pytest.fixture(scope="module")
def certified(tmp_path_factory):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    ca_file = tmp_path_factory.mktemp("tls") / "ca.pem"
    authority.cert_pem.write_to_path(ca_file)
    return context, ca_file


@with_and_without_extensions
@on_both_loops
async def test_messages_arrive_byte_for_byte_over_one_connection(extensions):
    emails = [
        an_email(text=".\n..\n.end\r.\rMAIL FROM:<x@example.com>\n."),
        an_email(html="", text="."),
        an_email(attachments=(Attachment("big.bin", bytes(6_000_000)),)),
    ]
    async with connected(extensions=extensions) as (smtp, server):
        answers = [await send(smtp, email) for email in emails]

    received = server.account.received
    assert [message.payload for message in received] == [smtp.build(email) for email in emails]
    assert [answer.provider_id for answer in answers] == [message.provider_id for message in received]
    assert (server.connections_made, received[0].reference) == (1, REFERENCE)


@on_both_loops
async def test_concurrent_sends_each_get_their_own_answer():
    addresses = [Fate.BAD_ADDRESS.address if n % 7 == 0 else f"u{n}@example.com" for n in range(20)]
    async with connected() as (smtp, server):
        for _ in range(2):
            answers = await asyncio.gather(*(send(smtp, an_email(address)) for address in addresses))
            taken = [server.account.by_id.get(answer.provider_id) for answer in answers]
            assert [
                message.destination if message else Fate.BAD_ADDRESS.address for message in taken
            ] == addresses
    assert server.connections_made <= 20


@with_and_without_extensions
@pytest.mark.parametrize(
    ("fault", "outcome", "cause"),
    [
        (Answer.BAD_ADDRESS, Outcome.REFUSED, Cause.BAD_ADDRESS),
        (Answer.MAILBOX_FULL, Outcome.REFUSED, Cause.UNREACHABLE),
        (Answer.CONTENT_REJECTED, Outcome.REFUSED, Cause.REJECTED),
        (Answer.ACCOUNT_REFUSED, Outcome.REFUSED, Cause.ACCOUNT),
        (Answer.RATE_LIMIT, Outcome.REFUSED, Cause.RATE_LIMITED),
        (Answer.TEMPORARY, Outcome.REFUSED, Cause.TEMPORARY),
        (Answer.SERVER_ERROR, Outcome.REFUSED, Cause.PROVIDER_DOWN),
        (Answer.RESET, Outcome.REFUSED, Cause.PROVIDER_DOWN),
        (Answer.LOSE_REPLY, Outcome.UNKNOWN, Cause.PROVIDER_DOWN),
        (Answer.RUBBISH, Outcome.UNKNOWN, Cause.PROVIDER_DOWN),
    ],
)
@on_both_loops
async def test_a_failure_is_named_never_repeated_and_spares_the_next_message(
    extensions, fault, outcome, cause
):
    async with connected(extensions=extensions) as (smtp, server):
        await send(smtp)
        server.account.reset()
        server.account.set_fault(fault)
        assert meaning(await send(smtp)) == (outcome, cause)
        assert len(server.account.received) == (outcome is Outcome.UNKNOWN)
        server.account.set_fault(None)
        assert (await send(smtp)).outcome is Outcome.ACCEPTED


@on_both_loops
async def test_the_final_reply_has_its_own_limit_and_silence_past_it_is_unknown():
    async with connected({"final_reply_timeout": 0.1}) as (smtp, server):
        evidence = await send(smtp, an_email(Fate.HANG.address))
        assert (evidence.outcome, evidence.status) == (Outcome.UNKNOWN, "timeout at end of data")
    async with connected({"timeout": 0.3}) as (smtp, server):
        server.account.latency = 0.4
        assert (await send(smtp)).outcome is Outcome.ACCEPTED


@pytest.mark.parametrize("verb", ["EHLO", "DATA"])
@on_both_loops
async def test_silence_before_the_final_dot_is_a_refusal(verb):
    async with scripted({verb: ""}, timeout=0.1) as (smtp, _):
        assert meaning(await send(smtp)) == (Outcome.REFUSED, Cause.PROVIDER_DOWN)


@pytest.mark.parametrize("pause", [0, 0.02])
@on_both_loops
async def test_after_the_server_hangs_up_the_next_message_is_delivered_once(pause):
    async with connected() as (smtp, server):
        await send(smtp)
        server.hang_up()
        await asyncio.sleep(pause)
        assert (await send(smtp, an_email(reference="second"))).outcome is Outcome.ACCEPTED
    assert [message.reference for message in server.account.received] == [REFERENCE, "second"]


@on_both_loops
async def test_an_idle_timeout_reply_discards_the_connection():
    async with scripted({"MAIL": ["250 Ok", "451 4.4.2 Timeout waiting for data", "250 Ok"]}) as (
        smtp,
        heard,
    ):
        assert [(await send(smtp)).outcome for _ in range(2)] == [Outcome.ACCEPTED] * 2
    assert (heard.count("EHLO test"), heard.count(".")) == (2, 2)


@on_both_loops
async def test_an_idle_connection_is_closed(monkeypatch):
    monkeypatch.setattr(smtp_session, "IDLE_SECONDS", 0.05)
    async with connected() as (smtp, server), asyncio.timeout(5):
        await send(smtp)
        while server.connections:
            await asyncio.sleep(0.01)
        assert (await send(smtp)).outcome is Outcome.ACCEPTED


@pytest.mark.parametrize("size", [0, 1_000_000])
@on_both_loops
async def test_a_worker_that_lost_its_lease_never_sends_the_final_dot(size):
    email = an_email(attachments=(Attachment("a.bin", bytes(size)),))
    async with scripted({}) as (smtp, heard):
        assert meaning(await send(smtp, email, lambda: False)) == (Outcome.REFUSED, Cause.TOO_LATE)
    assert "DATA" in heard
    assert "." not in heard


@on_both_loops
async def test_a_cancelled_send_does_not_lend_its_reply_to_the_next():
    async with connected() as (smtp, server):
        await send(smtp)
        server.account.latency = 0.1
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(send(smtp), 0.03)
        assert (await send(smtp)).provider_id == server.account.received[-1].provider_id


@on_both_loops
async def test_no_data_follows_a_refused_recipient_even_if_the_server_invites_it():
    async with scripted({"RCPT": ["550-5.1.1 No such\r\n550 5.1.1 user", "250 Ok"]}) as (smtp, heard):
        assert (await send(smtp)).status == "550 5.1.1 at RCPT"
        assert (await send(smtp)).outcome is Outcome.ACCEPTED
    assert (heard.count("EHLO test"), heard.count(".")) == (2, 1)


@on_both_loops
async def test_the_envelope_carries_the_reference():
    async with scripted({}, bounce_address="bounces@shop.example.com") as (smtp, heard):
        await send(smtp)
    assert heard[1:3] == [
        f"MAIL FROM:<bounces+{REFERENCE}@shop.example.com> RET=HDRS ENVID={REFERENCE}",
        "RCPT TO:<ann@example.com> NOTIFY=FAILURE,DELAY",
    ]


@on_both_loops
async def test_a_server_without_ehlo_gets_plain_smtp():
    async with scripted({"EHLO": "502 What?"}) as (smtp, heard):
        assert (await send(smtp)).outcome is Outcome.ACCEPTED
    assert heard[1:3] == ["HELO test", "MAIL FROM:<orders@shop.example.com>"]


@on_both_loops
async def test_a_non_ascii_local_part_goes_with_smtputf8_or_is_clearly_refused():
    async with connected() as (smtp, server):
        await send(smtp, an_email("ñandu@example.com"))
        assert server.account.received[0].destination == "ñandu@example.com"
    async with connected(extensions=()) as (smtp, server):
        evidence = await send(smtp, an_email("ñandu@example.com"))
        assert (*meaning(evidence), server.account.requests) == (Outcome.REFUSED, Cause.REJECTED, 0)
        assert "SMTPUTF8" in evidence.status


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
@on_both_loops
async def test_tls_is_verified_and_credentials_are_checked(certified, tls):
    context, ca_file = certified
    server_options = {
        "tls_context": context,
        "implicit_tls": tls == "implicit",
        "credentials": ("shop", "secret"),
    }
    good = {"tls": tls, "ca_file": ca_file, **LOGIN}
    async with connected(good, **server_options) as (smtp, server):
        assert (await smtp.check_credentials()).outcome is Outcome.ACCEPTED
        for size in (0, 3_000_000, 0):
            await send(smtp, an_email(attachments=(Attachment("a.bin", bytes(size)),)))
        assert (len(server.account.received), server.connections_made) == (3, 2)
    for change, status in [
        ({"ca_file": None}, "TLS certificate not trusted"),
        ({"ca_file": ca_file.with_name("absent")}, "ca_file is unreadable"),
        ({"password": "wrong"}, "535 5.7.8 at connect"),
        ({"username": "", "password": ""}, "530 5.7.0 at MAIL"),
    ]:
        async with connected(good | change, **server_options) as (smtp, server):
            evidence = await send(smtp)
            assert (*meaning(evidence), evidence.status) == (Outcome.REFUSED, Cause.ACCOUNT, status)


@on_both_loops
async def test_a_server_that_offers_no_starttls_never_sees_the_password():
    async with scripted({"EHLO": "250-x\r\n250 AUTH PLAIN"}, tls="starttls", **LOGIN) as (smtp, heard):
        assert meaning(await send(smtp)) == (Outcome.REFUSED, Cause.ACCOUNT)
    assert heard == ["EHLO test"]


@pytest.mark.parametrize(
    ("host", "port", "tls"),
    [
        ("smtp.example.com", 25, "starttls"),
        ("smtp.example.com", 465, "implicit"),
        ("localhost.example.com", None, "starttls"),
        ("localhost", 25, "none"),
        ("::1", 25, "none"),
    ],
)
def test_only_loopback_goes_without_tls_by_default(host, port, tls):
    assert Smtp(host, port).tls == tls


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"tls": "none", **LOGIN}, "in clear"),
        ({"tls": True}, "tls must be"),
        ({"tls": False}, "tls must be"),
        ({"username": "shop"}, "both"),
        ({"port": 70000}, "port"),
        ({"bounce_address": "Bounces <b@example.com>"}, "bounce_address"),
    ],
)
def test_a_bad_option_is_named(options, complaint):
    with pytest.raises(ValueError, match=complaint):
        Smtp("smtp.example.com", **options)


@on_both_loops
async def test_sends_take_turns_on_the_connections_that_a_server_allows():
    async with connected() as (smtp, server):
        server.connection_limit, server.account.latency = 3, 0.01
        for _ in range(2):
            replies = await asyncio.gather(*(send(smtp) for _ in range(12)))
            assert {meaning(reply) for reply in replies} == {(Outcome.ACCEPTED, Cause.NONE)}
        assert server.connections_made == 12
