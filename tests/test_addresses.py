import random
from contextlib import suppress

import phonenumbers
import pytest
from email_validator import EmailNotValidError, validate_email
from hypothesis import given
from hypothesis import strategies as st

from notifications.addresses import (
    country_of,
    mask,
    match_key,
    normalise,
    normalise_email,
    normalise_phone,
    parse_mailbox,
    read_address,
)
from notifications.exceptions import InvalidAddress
from notifications.text import clean_text, one_line


@pytest.mark.parametrize(
    "typed",
    [
        "Pat@Example.COM",
        "  Pat@example.com\r\n",
        "\ufeffPat\u200b@exam\u00adple.com\u200e\u00a0",
        "\u202aPat\u200d@example.com\u202c",
        "<Pat@example.com>",
        "Pat Lee <Pat@example.com>",
        '"Lee, Pat" <Pat@example.com>;',
        "Lee, Pat < Pat@example.com >",
        "Pat@example.com<mailto:Pat@example.com>",
        "MAILTO:Pat%40example.com?subject=Hello",
        "'Pat@example.com'",
        "Pat @ example.com",
        "Pat@example.com.",
        "Pat＠ｅｘａｍｐｌｅ。ｃｏｍ",
    ],
)
def test_an_email_address_is_read_as_people_paste_it(typed):
    assert normalise_email(typed) == "Pat@example.com"


@pytest.mark.parametrize(
    "address",
    [
        "ñandu@example.com",
        "o'neil+shop@example.com",
        "a@shop.example",
        "a@shop.test",
        "Postmaster@example.org",
    ],
)
def test_a_valid_address_is_not_rewritten(address):
    assert normalise_email(address) == address


def test_domains_follow_idna_2008():
    assert normalise_email("a@straße.example") == "a@xn--strae-oqa.example"
    assert normalise_email("a@XN--STRAE-OQA.example") == "a@xn--strae-oqa.example"


def test_spellings_of_one_address_share_a_match_key():
    assert match_key(normalise_email("Pat@Example.COM")) == match_key(normalise_email("pat@example.com"))
    assert match_key(normalise_email("N\u0303andu@example.com")) == "ñandu@example.com"


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (" \u200b", "empty"),
        (None, "must be text"),
        ("secret", "no @"),
        ("secret@example.com, b@example.com", "more than one"),
        ("secret@example.com, B <b@example.com>", "more than one"),
        ("secret@example.com\r\nBcc: b@example.com", "more than one"),
        ("secret@localhost", "after the @"),
        ("secret@shop.invalid", "after the @"),
        ("secret@example,com", "after the @"),
        ("secret@[127.0.0.1]", "after the @"),
        ("secret agent@example.com", "before the @"),
        ("secret..a@example.com", "before the @"),
        ("secret\0@example.com", "before the @"),
        ("secret\ud800@example.com", "before the @"),
        ("secret" * 11 + "@example.com", "too long"),
        ("secret" * 1000, "longer than 1000"),
    ],
)
def test_a_bad_email_address_names_the_cause_and_not_the_address(typed, cause):
    with pytest.raises(InvalidAddress, match=cause) as raised:
        normalise_email(typed)
    assert "secret" not in str(raised.value)


@given(
    st.text("aZ0._+-", min_size=1, max_size=4),
    st.lists(st.sampled_from(["a", "B1", "a-b", "ab--c", "-a", "xn--a", "a_b", "7"]), max_size=2),
    st.sampled_from(["com", "DE", "test", "local", "Invalid", "c0m", "12", "example"]),
)
def test_the_quick_email_path_agrees_with_the_validator(local, labels, top_level):
    address = f"{local}@{'.'.join(['shop', *labels, top_level])}"
    ours = theirs = None
    with suppress(InvalidAddress):
        ours = normalise_email(address)
    with suppress(EmailNotValidError):
        theirs = validate_email(address, check_deliverability=False, test_environment=True).ascii_email
    assert ours == theirs


@given(st.text(st.characters() | st.sampled_from('@.<>" +0123456789'), max_size=30))
def test_any_text_is_refused_or_normalised_for_good(text):
    with suppress(InvalidAddress):
        channel, address = read_address(text)
        text = None
    if text is None:
        assert normalise(channel, address) == address


@pytest.mark.parametrize(
    ("typed", "country", "expected"),
    [
        ("+14155550123", None, "+14155550123"),
        ("\u202a+1 (415) 555\u20110123\u202c", None, "+14155550123"),
        ("tel:+1-415-555-0123", None, "+14155550123"),
        ("'+1 415.555.0123\t", None, "+14155550123"),
        ("＋１４１５５５５０１２３", None, "+14155550123"),
        ("(415) 555-0123", "us", "+14155550123"),
        ("+44 (0)7700 900123", None, "+447700900123"),
        ("+4407700900123", None, "+447700900123"),
        ("0044 7700 900123", None, "+447700900123"),
        ("0151/23456789", "DE", "+4915123456789"),
        ("+390236618300", None, "+390236618300"),
    ],
)
def test_a_phone_number_is_read_as_people_type_it(typed, country, expected):
    assert normalise_phone(typed, country) == expected


def test_a_national_number_uses_the_default_country(settings):
    settings.NOTIFICATIONS = {"SMS": {"DEFAULT_COUNTRY": "GB"}}
    assert read_address("07700 900123") == ("sms", "+447700900123")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("415 555 0123", "DEFAULT_COUNTRY"),
        ("+1 555 0123", "area code"),
        ("+1415555012345", "too long"),
        ("+999555012345", "unknown country code"),
        ("+1 415 555 0123 ext 5", "extension"),
        ("+1 415 555 O123", "letters"),
        ("1.41555E+10", "spreadsheet"),
        (14155550123, "must be text"),
    ],
)
def test_a_bad_phone_number_names_the_cause_and_not_the_number(typed, cause):
    with pytest.raises(InvalidAddress, match=cause) as raised:
        normalise_phone(typed)
    assert "555" not in str(raised.value)


def test_the_quick_phone_path_agrees_with_the_library_for_every_country_code():
    chance = random.Random(1)
    for code in phonenumbers.COUNTRY_CODE_TO_REGION_CODE:
        for first in "0123456789":
            for length in range(5, 12):
                text = f"+{code}{first}{''.join(chance.choices('0123456789', k=length))}"
                ours = theirs = None
                with suppress(InvalidAddress):
                    ours = normalise_phone(text)
                with suppress(phonenumbers.NumberParseException):
                    number = phonenumbers.parse(text)
                    if phonenumbers.is_possible_number_with_reason(number) == 0:
                        theirs = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
                assert ours == theirs


def test_countries_that_share_a_code_are_told_apart():
    numbers = ["+14155550123", "+14165550123", "+18765550123", "+447700900123", "+881612345678"]
    assert [country_of(number) for number in numbers] == ["US", "CA", "JM", "GB", "001"]


def test_the_channel_is_guessed_or_the_text_refused():
    assert read_address("14155550123@example.com") == ("email", "14155550123@example.com")
    with pytest.raises(InvalidAddress, match="neither"):
        read_address("order:8421")


def test_a_mailbox_keeps_its_name_intact():
    assert parse_mailbox("Doe, Jane <jane@example.com>") == ("jane@example.com", "Doe, Jane")
    assert parse_mailbox(r'"The \"<Best>\" Shop" <a@example.com>').name == 'The "<Best>" Shop'


def test_a_mask_hides_most_of_an_address():
    masked = [mask(address) for address in ("pat@example.com", "p@example.com", "+14155550123", "")]
    assert masked == ["p***@example.com", "***@example.com", "+14***23", ""]


def test_cleaning_drops_only_what_postgresql_refuses():
    assert clean_text("a\0b\ud800 é\n😀") == "ab é\n😀"


def test_a_line_loses_its_breaks_and_keeps_no_break_spaces():
    assert one_line(" a\r\n\x85\u2028b  1\u00a0€\n", 20) == "a b 1\u00a0€"
    assert one_line("abcdef", 4) == "abc…"
