import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notifications.exceptions import RenderError
from notifications.messages import Attachment, Mailbox
from notifications.mime import build_mime
from tests.emails import REFERENCE, an_email, parsed

AWKWARD = ["\r\n", "\n", "\r", "\nBcc: eve@example.com", "=?utf-8?q?x?=", '"', "\\", ",", "<", ".", " ", "\0"]
AWKWARD += [
    "\x0b",
    "\x85",
    "\u2028",
    "é",
    "日本語",
    "😀",
    "x" * 1200,
    "word " * 250,
    f"\n--=_a{REFERENCE}--\n",
]
anything = st.lists(st.text(max_size=12) | st.sampled_from(AWKWARD), max_size=5).map("".join)


def words(text):
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split()


def with_lf(text):
    return re.sub(r"\r\n?", "\n", text)


def assert_any_server_takes(payload):
    assert payload.isascii()
    assert payload.endswith(b"\r\n")
    for line in payload.split(b"\r\n"):
        assert len(line) <= 998
        assert not re.search(rb"[\r\n\0]", line)
    assert not [part.defects for part in parsed(payload).walk() if part.defects]


@given(name=anything, subject=anything, note=anything)
def test_any_name_subject_or_header_reads_back_and_adds_no_header(name, subject, note):
    to = (Mailbox("ann@example.com", name),)
    payload = build_mime(an_email(to=to, subject=subject, headers=(("X-Note", note),)))
    message = parsed(payload)

    assert_any_server_takes(payload)
    assert set(message) == {*parsed(build_mime(an_email())), "X-Note"}
    assert words(message["Subject"]) == words(subject)
    (recipient,) = message["To"].addresses
    assert (words(recipient.display_name), recipient.addr_spec) == (words(name[:150]), "ann@example.com")
    assert "=?" in note or words(message["X-Note"]) == words(note)


@given(text=anything.filter(bool), html=anything.filter(bool), filename=anything, content=st.binary())
def test_any_bodies_and_attachment_read_back(text, html, filename, content):
    filename = f"a{filename}.bin"
    payload = build_mime(an_email(text=text, html=html, attachments=(Attachment(filename, content),)))
    message = parsed(payload)

    assert_any_server_takes(payload)
    assert with_lf(message.get_body(["plain"]).get_content()) == with_lf(text)
    assert with_lf(message.get_body(["html"]).get_content()) == with_lf(html)
    (attachment,) = message.iter_attachments()
    assert attachment.get_content() == content
    assert "=?" in filename or words(attachment.get_filename()) == words(filename[-255:])


@pytest.mark.parametrize("length", range(995, 1001))
def test_lines_around_the_limit_stay_within_it(length):
    assert_any_server_takes(build_mime(an_email(text="x" * length, html="x" * length + "\n" + "y" * length)))


def test_the_date_and_ids_come_from_the_message_so_a_retry_has_the_same_bytes():
    message = parsed(build_mime(an_email()))

    assert build_mime(an_email()) == build_mime(an_email())
    assert message["Date"].datetime == an_email().date
    assert message["Message-ID"] == f"<{REFERENCE}@shop.example.com>"
    assert message["X-Notification-Reference"] == REFERENCE


@pytest.mark.parametrize(
    "name", ["Doe, Jane", '<a href="https://example.com">Ann</a>', "Müller, Zoë " * 9 + "!"]
)
def test_a_name_with_punctuation_is_one_recipient(name):
    (recipient,) = parsed(build_mime(an_email(to=(Mailbox("jane@example.com", name),))))["To"].addresses
    assert (recipient.display_name, recipient.addr_spec) == (name, "jane@example.com")


def test_a_subject_is_one_line():
    assert parsed(build_mime(an_email(subject="Ann's\n12\" tray\n")))["Subject"] == "Ann's 12\" tray"


def test_lone_surrogates_do_not_stop_the_email():
    message = parsed(build_mime(an_email(subject="a\ud800b", text="a\ud800b\n", html="")))
    assert (message["Subject"], message.get_content()) == ("a b", "a?b\r\n")


def test_a_long_unsubscribe_link_stays_literal():
    link = f"<https://shop.example.com/u/{'t' * 200}?a=?b>"
    assert f"\r\nList-Unsubscribe: {link}\r\n".encode() in build_mime(
        an_email(headers=(("List-Unsubscribe", link),))
    )


@pytest.mark.parametrize("address", ["ñandu@example.com", "a@xn--strae-oqa.example", '"a b"@example.com'])
def test_an_address_is_never_rewritten(address):
    assert f"<{address}>".encode() in build_mime(an_email(address))


def test_a_bcc_recipient_appears_nowhere():
    payload = build_mime(an_email("hidden@example.com", to=(), headers=(("BCC", "hidden@example.com"),)))
    assert b"hidden" not in payload
    assert parsed(payload)["To"] == "undisclosed-recipients:;"


def test_extra_headers_never_repeat_one_that_may_appear_once():
    headers = (("message-id", "<t1@example.com>"), ("Subject", "Other"), ("Reply-To", "Zoë <z@example.com>"))
    message = parsed(build_mime(an_email(headers=headers, cc=(Mailbox("bo@example.com"),))))

    assert message.get_all("Message-ID") == ["<t1@example.com>"]
    assert message.get_all("Subject") == ["New order 8421"]
    assert (message["Reply-To"].addresses[0].display_name, message["Cc"]) == ("Zoë", "bo@example.com")


EVERYTHING = {
    "alternatives": (("text/calendar; method=REQUEST; charset=latin-1", "BEGIN:VCALENDAR"),),
    "attachments": (
        Attachment("logo.png", b"png", "image/png", "logo"),
        Attachment("old.eml", b"Subject: Old\n\nHi\n", "message/rfc822"),
        Attachment("älter.eml", "Subject: Alt\n\nGrüße\n".encode(), "message/rfc822"),
    ),
}


@pytest.mark.parametrize(
    ("changes", "subtypes"),
    [
        ({"html": ""}, "plain"),
        ({"text": ""}, "html"),
        ({"text": "", "html": ""}, "plain"),
        ({}, "alternative plain html"),
        (EVERYTHING, "mixed alternative plain related html png calendar rfc822 plain octet-stream"),
    ],
)
def test_the_parts_are_those_that_the_email_needs(changes, subtypes):
    payload = build_mime(an_email(**changes))
    assert_any_server_takes(payload)
    assert [part.get_content_subtype() for part in parsed(payload).walk()] == subtypes.split()


@pytest.mark.parametrize(
    "changes",
    [
        {"destination": "private@example.com>\r\nBcc: <eve@example.com"},
        {"destination": "private@straße.example"},
        {"sender": Mailbox("private@example.com\n")},
        {"headers": (("X-A: private\r\nBcc", "x"),)},
        {"headers": (("List-Unsubscribe", "private" * 200),)},
        {"attachments": (Attachment("a", b"", "text/plain\r\nX: private"),)},
    ],
)
def test_what_mail_cannot_carry_is_refused_without_quoting_it(changes):
    with pytest.raises(RenderError) as raised:
        build_mime(an_email(**changes))
    assert "private" not in str(raised.value)
