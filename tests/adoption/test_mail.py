import json
import logging
import re
from email import message_from_bytes, policy
from email.message import MIMEPart
from email.mime.image import MIMEImage
from email.mime.text import MIMEText
from email.utils import formataddr

import django
import pytest
from django.contrib.auth.models import User
from django.core import mail
from django.core.mail.backends.base import BaseEmailBackend
from django.db import DataError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.urls import include, path
from django.utils.log import AdminEmailHandler
from django.utils.translation import gettext_lazy
from hypothesis import HealthCheck, given
from hypothesis import settings as property_settings
from hypothesis import strategies as st

from notifications.api import explain, intent_finished, notify
from notifications.ledger.audit import Staff
from notifications.mail import KEY_HEADER, MailNotStored, MailRefused
from notifications.models import Intent
from notifications.operations.resending import resend
from notifications.rendering.checking import template_problems
from notifications.testing import drain
from tests.shop import count, order_email, seller, standing

urlpatterns = [path("accounts/", include("django.contrib.auth.urls"))]
pytestmark = pytest.mark.django_db
PNG = b"\x89PNG\r\n\x1a\n\0\xff"


@pytest.fixture(autouse=True)
def _our_backend(settings):
    settings.EMAIL_BACKEND = "notifications.mail.EmailBackend"


@pytest.fixture
def arrived(pipeline, simulator):
    def by_destination():
        pipeline("smtp").drain()
        received = simulator["smtp"].received
        return {one.destination: message_from_bytes(one.payload, policy=policy.default) for one in received}

    return by_destination


def message(**fields):
    return mail.EmailMultiAlternatives(
        **{"subject": "Hi", "body": "Text", "to": ["ann@example.com"], **fields}
    )


def inline_image():
    if django.VERSION < (6,):
        part = MIMEImage(PNG, "png")
        part["Content-ID"] = "<logo>"
    else:
        part = MIMEPart()
        part.set_content(PNG, "image", "png", disposition="inline", cid="<logo>")
    return part


def test_every_part_arrives_and_only_the_bcc_recipient_knows_of_the_bcc(arrived):
    sent = message(
        subject=gettext_lazy("Grüße"),
        from_email=formataddr(("Büro, Shop", "office@example.com")),
        to=[formataddr(("Jörg", "jorg@example.com"))],
        cc=['"Lee, Cy" <cy@example.com>', "JORG@example.com"],
        bcc=["hidden@example.com"],
        reply_to=["help@example.com"],
        headers={"X-Order": 7, "Bcc": "hidden@example.com", "Date": "Fri, 09 Nov 2001 01:08:47 -0000"},
    )
    sent.attach_alternative('<img src="cid:logo">', "text/html")
    sent.attach_alternative("BEGIN:VCALENDAR", "text/calendar; method=REQUEST")
    sent.attach("März.pdf", PNG, "application/pdf")
    sent.attach("list.csv", "ä,b")
    sent.attach(inline_image())
    assert sent.send() == 1

    copies = arrived()
    assert set(copies) == {"jorg@example.com", "cy@example.com", "hidden@example.com"}
    for copy in copies.values():
        assert (copy["Subject"], copy["X-Order"], copy["Reply-To"]) == ("Grüße", "7", "help@example.com")
        assert (copy["From"], copy["To"]) == ('"Büro, Shop" <office@example.com>', "Jörg <jorg@example.com>")
        assert copy["Cc"] == '"Lee, Cy" <cy@example.com>, JORG@example.com'
        assert copy["Date"].datetime.year == 2001
        parts = {part.get_content_type(): part for part in copy.walk()}
        assert parts["text/plain"].get_content() == "Text"
        assert parts["text/html"].get_content() == '<img src="cid:logo">'
        assert parts["text/calendar"].get_param("method") == "REQUEST"
        assert (parts["image/png"]["Content-ID"], parts["image/png"].get_content()) == ("<logo>", PNG)
        files = {part.get_filename(): part.get_content() for part in copy.iter_attachments()}
        assert files == {"März.pdf": PNG, "list.csv": "ä,b"}
        assert b"hidden" not in copy.as_bytes()
    assert "hidden" not in str(list(Intent.objects.exclude(destination="hidden@example.com").values()))


def test_an_html_body_and_attached_messages_keep_their_types(arrived):
    sent = message(body="<b>Hi</b>")
    sent.content_subtype = "html"
    sent.attach("old.eml", MIMEText("Earlier"), "message/rfc822")
    sent.send()

    [copy] = arrived().values()
    body, attached = copy.iter_parts()
    assert (body.get_content_type(), body.get_content()) == ("text/html", "<b>Hi</b>")
    assert attached.get_content().get_content() == "Earlier"


def test_a_password_reset_arrives_with_a_working_link_that_support_cannot_see(client, settings, arrived):
    settings.ROOT_URLCONF = __name__
    User.objects.create_user("ann", "ann@example.com", "old")
    client.post("/accounts/password_reset/", {"email": "ann@example.com"})

    [copy] = arrived().values()
    link, token = re.search(r"http://testserver(/accounts/reset/\S+/(\S+)/)", copy.get_content()).groups()
    assert client.get(link).url.endswith("/set-password/")
    assert copy["From"] == "Example Shop <orders@example.com>"
    [explanation] = explain("ann@example.com")
    assert explanation.state == "submitted"
    assert token not in json.dumps(explanation.as_json()) + str([e.private for e in explanation.timeline])
    assert Intent.objects.get().urgent


def test_each_call_is_a_new_event_unless_it_has_a_key():
    message().send()
    message().send()
    assert count() == 2

    message(headers={KEY_HEADER.lower(): "invoice:7"}).send()
    again = message(to=["bob@example.com", "Ann@EXAMPLE.com"])
    again.notification_key = "invoice:7"
    assert again.send() == 1

    assert count(event__key="invoice:7") == 2
    assert all(not sent.headers for sent in drain())
    ids = set(Intent.objects.values_list("recipient_id", flat=True))
    assert len(ids) == 4
    assert all(re.fullmatch("mail:[0-9a-f]{24}", one) for one in ids)


def test_a_resend_is_the_same_mail_from_the_same_sender():
    message(from_email="Billing <billing@example.com>", attachments=[("a.png", PNG, "image/png")]).send()
    [first] = drain(skip_waits=True)
    resend("default", Staff("support", "It never came"), Intent.objects.get().pk)
    [second] = drain()
    assert (second.sender, second.text, second.attachments) == (first.sender, "Text", first.attachments)


def test_a_receiver_that_fails_on_mail_to_the_admins_does_not_mail_them_again(mailing_admins):
    def fail(**_):
        if count() < 10:
            raise ValueError

    intent_finished.connect(fail)
    try:
        order_email()
        assert len(drain(skip_waits=True)) == 3  # the order's, and one report for each of its channels
    finally:
        intent_finished.disconnect(fail)


def test_mail_rolls_back_with_the_callers_transaction():
    with transaction.atomic():
        message().send()
        transaction.set_rollback(True)
    assert count() == 0


def test_many_messages_are_one_statement_until_they_are_very_large(monkeypatch):
    many = [message(to=[f"seller{number}@example.com"]) for number in range(50)]
    with CaptureQueriesContext(connection) as queries:
        assert mail.get_connection().send_messages([*many, message(to=[])]) == 50
    assert (len(queries), count()) == (1, 50)

    monkeypatch.setattr("notifications.ledger.intake.STATEMENT_SIZE", 1000)
    with CaptureQueriesContext(connection) as queries:
        mail.get_connection().send_messages(many)
    assert (len(queries) > 1, count()) == (True, 100)


def test_a_malformed_recipient_fails_alone(arrived):
    message(to=["not an address", "ann@example.com"]).send()
    assert list(arrived()) == ["ann@example.com"]
    assert count(state="failed", reason="invalid_address", destination="not an address") == 1


@pytest.mark.parametrize("fail_silently", [False, True])
@pytest.mark.parametrize(
    "fields",
    [
        {"subject": "Hi\nBcc: eve@example.com"},
        {"to": ["ann@example.com\r\nX: y"]},
        {"from_email": "a@example.com\nX: y"},
        {"reply_to": ["a@example.com\nX: y"]},
        {"headers": {"X-Order": "7\nX: y"}},
    ],
)
def test_header_injection_raises_djangos_own_error(fields, fail_silently):
    with pytest.raises(ValueError, match=r"newline|linefeed|CR or LF") as djangos:
        message(**fields).message()
    with pytest.raises(djangos.type):
        message(**fields).send(fail_silently)
    assert count() == 0


def test_an_oversized_attachment_or_a_bad_sender_is_refused_by_name(configure):
    configure(MAX_ATTACHMENT_BYTES=1000)
    large = message(attachments=[("a.bin", b"x" * 1001, "application/pdf")])
    with pytest.raises(MailRefused, match=r"1,001 bytes.*MAX_ATTACHMENT_BYTES"):
        mail.get_connection().send_messages([message(), large])
    with pytest.raises(MailRefused, match="sender"):
        message(from_email="nobody").send()
    assert count() == 0
    assert mail.get_connection(fail_silently=True).send_messages([message(), large]) == 1 == count()


@property_settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(text=st.text(st.characters() | st.sampled_from("\0\ud800")))
def test_no_text_makes_the_database_refuse_the_mail(text):
    line = re.sub("[\r\n]", "", text)
    sent = message(subject=line, body=text, to=[f"x{line}", "a@example.com"], headers={"X-Note": line})
    sent.attach(text, text, "text/plain")
    assert sent.send() == 1


class Delegating(BaseEmailBackend):
    def send_messages(self, messages):
        return mail.get_connection().send_messages(messages)


def test_a_bridged_backend_that_hands_mail_back_to_us_cannot_loop(configure, pipeline, clock):
    configure(PROVIDERS={"old": {"ADAPTER": "django", "OPTIONS": {"backend": f"{__name__}.Delegating"}}})
    message().send()
    workers = pipeline()
    for _ in range(3):
        workers.drain()
        clock(hours=1)

    intent = Intent.objects.get()
    assert intent.state in ("review", "failed")
    assert "MailRefused" in str(explain("ann@example.com")[0].as_json())


def break_the_transaction():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 / 0")


@pytest.fixture
def mailing_admins(settings):
    settings.ADMINS = ["admin@example.com"] if django.VERSION >= (6,) else [("Admin", "admin@example.com")]
    handler = AdminEmailHandler()
    handler.setLevel(logging.ERROR)
    logging.root.addHandler(handler)
    yield
    logging.root.removeHandler(handler)


def test_logging_a_database_failure_to_the_admins_neither_recurses_nor_masks_it(mailing_admins, caplog):
    def view():
        try:
            break_the_transaction()
        except DataError:
            logging.getLogger("shop").exception("Checkout failed")
            raise

    with pytest.raises(DataError, match="division by zero"), transaction.atomic():
        view()

    assert [record.event for record in caplog.records if record.name == "notifications"] == [
        "mail.not_stored"
    ]
    logging.getLogger("shop").error("The database is back")
    assert "The database is back" in drain()[0].subject


def test_a_loud_failure_to_store_keeps_the_original_error_as_its_context(mailing_admins):
    def view():
        try:
            break_the_transaction()
        except DataError:
            mail.mail_admins("Checkout failed", "Secret")

    with pytest.raises(MailNotStored) as raised, transaction.atomic():
        view()
    assert isinstance(raised.value.__context__, DataError)
    assert not raised.value.__suppress_context__


def test_the_built_in_types_need_no_templates_and_take_nothing_from_notify():
    assert template_problems() == []
    [intent] = notify("django_mail", event="1", to=seller(), context={"subject": "Hi", "text": "Forged"})
    assert standing(intent) == ("review", "bad_data")
