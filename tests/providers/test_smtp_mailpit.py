"""The SMTP adapter and our MIME, as a server and parser that others wrote receive them."""

import json
import subprocess
import time
from urllib.request import ProxyHandler, build_opener

import pytest
import trustme
import uvloop

from config.embedded.process import free_port, is_listening
from config.embedded.programs import from_conda_forge
from notifications.messages import Attachment, Mailbox
from notifications.providers.smtp import Smtp
from notifications.states import Cause, Outcome
from tests.emails import REFERENCE, an_email

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def mailpit(tmp_path_factory):
    """Demands STARTTLS and a login. Yields the adapter's options, and a reader of Mailpit's API."""
    folder, authority = tmp_path_factory.mktemp("mailpit"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "logins").write_text("shop:secret\n")
    smtp_port, api_port = free_port(), free_port()
    arguments = (
        f"--smtp 127.0.0.1:{smtp_port} --listen 127.0.0.1:{api_port} --database mail.db "
        "--smtp-auth-file logins "
        "--smtp-tls-cert server.pem --smtp-tls-key server.pem --smtp-require-starttls "
        "--smtp-allowed-recipients @example.com$ --smtp-disable-rdns --disable-version-check --quiet"
    )

    def api(path):
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{api_port}/api/v1/{path}") as reply:
            return json.load(reply)

    with subprocess.Popen(
        [from_conda_forge("mailpit") / "mailpit", *arguments.split()], cwd=folder
    ) as server:
        try:
            while not (is_listening(smtp_port) and is_listening(api_port)):
                assert server.poll() is None
                time.sleep(0.05)
            options = {
                "host": "127.0.0.1",
                "port": smtp_port,
                "tls": "starttls",
                "ca_file": folder / "ca.pem",
            }
            yield options | {"username": "shop", "password": "secret", "local_hostname": "test"}, api
        finally:
            server.terminate()


def send(options, *emails):
    async def in_turn(smtp):
        answers = [await smtp.send(email, smtp.build(email), lambda: True) for email in emails]
        await smtp.close()
        return answers

    return uvloop.run(in_turn(Smtp(**options)))


def test_mailpit_reads_back_what_we_wrote(mailpit):
    options, api = mailpit
    email = an_email(
        to=(Mailbox("ann@example.com", 'Müller, Zoë "Z" ' * 4 + "!"),),
        subject="Bestellung für 日本 " * 9 + "8421",
        text=".\r\n.dot\r\nend",
        html='<p>49,00 €</p><img src="cid:logo">',
        attachments=(
            Attachment("logo.png", b"png", "image/png", "logo"),
            Attachment("Rechnung ü.pdf", bytes(900_000)),
        ),
    )
    (evidence,) = send(options | {"bounce_address": "bounces@shop.example.com"}, email)
    message = api(f"message/{evidence.provider_id}")

    assert message["To"] == [{"Name": email.to[0].name, "Address": "ann@example.com"}]
    assert (message["Subject"], message["Text"], message["HTML"]) == (email.subject, email.text, email.html)
    assert message["ReturnPath"] == f"bounces+{REFERENCE}@shop.example.com"
    assert [(file["FileName"], file["Size"]) for file in message["Attachments"]] == [
        ("Rechnung ü.pdf", 900_000)
    ]
    assert [file["ContentID"] for file in message["Inline"]] == ["logo"]


def test_a_refused_recipient_spares_the_next_even_a_non_ascii_one(mailpit):
    options, api = mailpit
    refused, accepted = send(options, an_email("ann@example.org"), an_email("ñandu@example.com"))

    assert refused.outcome is Outcome.REFUSED
    assert api(f"message/{accepted.provider_id}")["To"][0]["Address"] == "ñandu@example.com"


def test_a_wrong_password_is_a_fault_of_the_account(mailpit):
    (evidence,) = send(mailpit[0] | {"password": "wrong"}, an_email())
    assert (evidence.outcome, evidence.cause) == (Outcome.REFUSED, Cause.ACCOUNT)
