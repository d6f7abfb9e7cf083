from datetime import UTC, date, datetime
from decimal import ROUND_UP, Decimal, localcontext
from zoneinfo import ZoneInfo

import pytest
from babel.numbers import format_currency
from hypothesis import given, settings
from hypothesis import strategies as st

from notifications.rendering import normalise_locale, normalise_timezone
from notifications.rendering.formats import format_money


@pytest.mark.parametrize(
    ("typed", "tag"),
    [
        *((typed, "de-DE") for typed in ("de_DE", "de-de", " DE-de ", "de_DE.UTF-8", "de-DE,de;q=0.9")),
        ("zh-tw", "zh-Hant-TW"),
        ("es-419", "es-419"),
        ("de-QQ", "de"),
        *((typed, "") for typed in ("", None, 7, "qq", "../../etc", "German", "root", "\0")),
    ],
)
def test_a_locale_is_read_however_it_is_spelled(typed, tag):
    assert normalise_locale(typed) == tag


def test_a_time_zone_is_read_however_it_is_spelled():
    for typed in ("America/New_York", " america/new york", ZoneInfo("America/New_York")):
        assert normalise_timezone(typed) == "America/New_York"
    for typed in ("", None, 7, "Mars/Olympus", "../etc/passwd", "Europe", "localtime", "\0"):
        assert normalise_timezone(typed) == ""


@pytest.mark.parametrize(
    ("wanted", "used"), [("pt-BR", "pt"), ("fr_ca", "fr-CA"), ("fr-BE", "fr"), ("ja", "en"), ("qq", "en")]
)
def test_a_locale_falls_back_and_the_message_records_the_one_used(shop, wanted, used):
    for folder in ("en", "fr", "fr_CA", "pt"):
        shop.email(folder.replace("_", "-"), folder=f"note/v1/{folder}")
    email = shop.render(locale=wanted)
    assert (email.text, email.locale) == (used, used)


def test_brazilian_portuguese_gets_the_default_when_only_english_and_french_exist(shop):
    shop.email()
    shop.email(folder="note/v1/fr")
    assert shop.render(locale="pt-BR").locale == "en"


@pytest.mark.parametrize(
    ("currency", "locale", "shown"),
    [
        ("USD", "en", "$1,200.00"),
        ("JPY", "en", "¥1,200"),
        ("KWD", "en", "KWD1,200.000"),
        ("eur", "de", "1.200,00\u00a0€"),
    ],
)
def test_money_has_its_currencys_places_and_the_recipients_format(shop, currency, locale, shown):
    shop.declare({"total": Decimal, "currency": str})
    shop.email("{{ total | money(currency) }}")
    assert shop.render({"total": Decimal("1200.000"), "currency": currency}, locale=locale).text == shown


@settings(max_examples=300)
@given(
    st.decimals(-(10**15), 10**15, places=4) | st.decimals(-2, 2, places=3),
    st.sampled_from(["EUR", "USD", "JPY", "KWD", "CHF", "INR", "CLF", "QQQ"]),
    st.sampled_from(["en", "de", "de-CH", "de-AT", "fr", "nl", "en-IN", "ar-EG", "he", "es", "pt-PT", "ja"]),
)
def test_money_agrees_with_babel(amount, currency, locale):
    ours = format_money(amount, currency, locale)
    if amount <= 0 and not any(digit in ours for digit in "123456789"):
        amount = abs(amount)  # Babel would write -0.00
    assert ours == format_currency(amount, currency, locale=locale.replace("-", "_"))


def test_money_ignores_the_hosts_decimal_context_and_has_no_float_step():
    with localcontext(prec=3, rounding=ROUND_UP):
        assert format_money(Decimal("9007199254740993.011"), "USD", "en") == "$9,007,199,254,740,993.01"


@pytest.mark.parametrize(
    ("template", "locale", "zone", "shown"),
    [
        ("{{ at | time }}", "de", "Europe/Berlin", "19:00 CEST"),
        ("{{ at | datetime }}", "en-GB", "Europe/Berlin", "1 Jul 2026, 19:00 CEST"),
        ("{{ at }}", "de", "", "01.07.2026, 17:00 UTC"),
        ("{{ at | time }}", "de", "Asia/Dubai", "21:00 UTC+04"),
        ("{{ at | date('long') }}", "de", "Asia/Tokyo", "2. Juli 2026"),
        ("{{ day }}", "en", "America/Los_Angeles", "Jul 1, 2026"),
        ("{{ 1234.5 | number }}", "de", "", "1.234,5"),
    ],
)
def test_times_and_numbers_follow_the_recipient(shop, template, locale, zone, shown):
    shop.declare({"at": datetime, "day": date})
    shop.email(template)
    context = {"at": datetime(2026, 7, 1, 17, tzinfo=UTC), "day": date(2026, 7, 1)}
    assert shop.render(context, locale=locale, timezone=zone).text == shown


def test_plurals_follow_the_language_that_the_message_is_written_in(shop):
    shop.declare({"n": int})
    shop.email('{{ n | plural(one="item", other="items") }}')
    shop.email('{{ n | plural(one="plik", few="pliki", other="plików") }}', folder="note/v1/pl")
    assert [shop.render({"n": n}, locale="pl").text for n in (1, 22, 5)] == ["plik", "pliki", "plików"]
    assert shop.render({"n": 1}, locale="ja").text == "item"
