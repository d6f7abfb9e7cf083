"""The filters that templates get, beyond Jinja's own."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from jinja2 import Undefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from notifications.exceptions import RenderError
from notifications.rendering import formats

READER = "_reader"


@dataclass(slots=True)
class Reader:
    """What filters need to know of the recipient and the shop."""

    locale: str
    language: str  # of the templates; plurals follow it, or English would say "1 items" in Japan
    timezone: str
    site_url: str


def _checked(value: Any, kinds: tuple[type, ...], complaint: str) -> Any:
    if type(value) in kinds or (isinstance(value, kinds) and not isinstance(value, bool)):
        return value
    if isinstance(value, Undefined):
        value._fail_with_undefined_error()
    raise RenderError(f"{complaint}, not {type(value).__name__}")


def _local(context: Context, value: Any) -> datetime:
    moment: datetime = _checked(value, (datetime,), "a time needs a datetime")
    return moment.astimezone(ZoneInfo(context.parent[READER].timezone or "UTC"))


@pass_context
def money(context: Context, amount: Any, currency: Any) -> str:
    return formats.format_money(
        _checked(amount, (Decimal, int), "money needs a Decimal or an int"),
        _checked(currency, (str,), "money needs a currency code"),
        context.parent[READER].locale,
    )


@pass_context
def number(context: Context, value: Any) -> str:
    value = _checked(value, (int, Decimal, float), "number needs a number")
    return formats.format_number(value, context.parent[READER].locale)


@pass_context
def plural(context: Context, count: Any, *, other: str, **forms: str) -> str:
    count = _checked(count, (int, Decimal, float), "plural needs a number")
    return forms.get(formats.plural_form(str(count), context.parent[READER].language), other)


@pass_context
def date_(context: Context, value: Any, width: formats.Width = "medium") -> str:
    day = _local(context, value).date() if isinstance(value, datetime) else value
    return formats.format_date(
        _checked(day, (date,), "date needs a date"), width, context.parent[READER].locale
    )


@pass_context
def time(context: Context, value: Any) -> str:
    return formats.format_time(_local(context, value), context.parent[READER].locale)


@pass_context
def datetime_(context: Context, value: Any, width: formats.Width = "medium") -> str:
    return formats.format_datetime(_local(context, value), width, context.parent[READER].locale)


@pass_context
def link(context: Context, path: Any, /, *segments: Any, **query: Any) -> str:
    """An address on the shop's site. Each value fills one `{}`, and cannot reach beyond its segment."""
    if not _checked(path, (str,), "link needs a path").startswith("/") or path.count("{}") != len(segments):
        raise RenderError("link needs a path that starts with /, and a value for each {}")
    for segment in segments:
        text = str(_checked(segment, (str, int), "link needs text or whole numbers"))
        if not (text.isascii() and text.isalnum()):
            if text in ("", ".", ".."):
                raise RenderError("a value in a link is empty or only dots, which would lead to another page")
            text = quote(text, safe="")
        path = path.replace("{}", text, 1)
    if query:
        path += "?" + urlencode({key: printable(context, value) for key, value in query.items()})
    address: str = context.parent[READER].site_url + path
    return address


def approved(value: Any, reason: str) -> Any:
    """Changes nothing. It tells `templates check` that a person has judged this output safe, and why."""
    return value


@pass_context
def printable(context: Context, value: Any) -> Any:
    """What every `{{ ... }}` passes through, so that no None, method or whole list is ever printed."""
    if type(value) is str:
        return value
    if isinstance(value, date):
        return datetime_(context, value) if isinstance(value, datetime) else date_(context, value)
    if isinstance(value, Decimal):
        return format(value, "f")
    if type(value) is Undefined:  # Jinja's result for `a if b` with no `else`
        return ""
    return _checked(value, (int, Markup, str, float, bool), "only text, numbers and dates can be printed")


FILTERS: dict[str, Callable[..., Any]] = {
    "approved": approved,
    "date": date_,
    "datetime": datetime_,
    "link": link,
    "money": money,
    "number": number,
    "plural": plural,
    "time": time,
}
