"""Money, numbers, plurals and times as a locale writes them."""

import re
from datetime import date, datetime
from decimal import ROUND_HALF_EVEN, Context, Decimal, localcontext
from functools import lru_cache
from typing import Literal

from babel import dates, numbers

from notifications.exceptions import RenderError
from notifications.rendering.locales import babel_locale

Width = Literal["short", "medium", "long", "full"]

# Our own, so that a message does not depend on the host application's decimal settings.
_ARITHMETIC = Context(prec=100, rounding=ROUND_HALF_EVEN)


def format_money(amount: Decimal | int, currency: str, locale: str) -> str:
    code, smallest = _currency(currency)
    rounded = _ARITHMETIC.quantize(amount, smallest)
    digits = str(rounded.copy_abs()).replace(".", "")
    return _money_frame(locale, code, len(digits), rounded < 0).format(*digits)


@lru_cache(maxsize=512)
def _currency(text: str) -> tuple[str, Decimal]:
    code = text.strip().upper()
    if not re.fullmatch("[A-Z]{3}", code):
        raise RenderError("money needs a three-letter currency code")
    return code, Decimal(f"1e-{numbers.get_currency_precision(code)}")


@lru_cache(maxsize=4096)
def _money_frame(locale: str, currency: str, digits: int, negative: bool) -> str:
    """Babel's text for any amount of this size, with a gap for each digit. Babel itself is much slower."""
    with localcontext(_ARITHMETIC):
        sevens = Decimal("-" * negative + "7" * digits) * _currency(currency)[1]
        return numbers.format_currency(sevens, currency, locale=babel_locale(locale)).replace("7", "{}")


def format_number(value: Decimal | float, locale: str) -> str:
    with localcontext(_ARITHMETIC):
        return numbers.format_decimal(value, locale=babel_locale(locale), decimal_quantization=False)


@lru_cache(maxsize=4096)
def plural_form(count: str, locale: str) -> str:
    """CLDR's category. The count is text because "1" and "1.0" take different forms."""
    return babel_locale(locale).plural_form(Decimal(count))


def format_date(day: date, width: Width, locale: str) -> str:
    return dates.format_date(day, width, babel_locale(locale))


def format_time(moment: datetime, locale: str) -> str:
    """Always with the zone, since the recipient's may be unknown or out of date."""
    zone = moment.tzname() or ""
    clock = dates.format_time(moment, "short", locale=babel_locale(locale))
    return f"{clock} {zone if zone.isalpha() else 'UTC' + zone}"


def format_datetime(moment: datetime, width: Width, locale: str) -> str:
    frame = str(dates.get_datetime_format(width, babel_locale(locale))).replace("'", "")
    return frame.format(format_time(moment, locale), format_date(moment.date(), width, locale))
