"""Links, badges and wording for the admin's templates."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import zip_longest
from typing import Any

from babel.dates import format_timedelta
from django import template
from django.contrib.admin.sites import all_sites
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from notifications.addresses import mask
from notifications.admin.charts import percent
from notifications.admin.visits import Visit
from notifications.messages import Sms
from notifications.models import Intent, Suppression
from notifications.rendering import SmsSize, measure_sms
from notifications.reports import wording
from notifications.reports.breakdowns import Breakdown, Share
from notifications.reports.objective import TARGET, Period
from notifications.states import NEVER_SENT, State

register = template.Library()
register.filter("mask", mask)
register.filter("mask_within", lambda text: wording.mask_within(str(text)))
register.filter("percent", percent)
register.filter("why", wording.why)
register.filter("noun", lambda channel: wording.NOUNS[channel])

# Of an intent's state, a template version's role or a provider's condition.
_TONES: dict[str, str] = {
    State.DELIVERED: "good",
    State.FAILED: "bad",
    **dict.fromkeys((State.REVIEW, State.UNKNOWN, State.UNCONFIRMED, State.RETRYING), "warn"),
    **dict.fromkeys((*NEVER_SENT, "idle", "retired", "unused"), "quiet"),
    **dict.fromkeys(("active", "healthy"), "good"),
    **dict.fromkeys(("throttled", "recovering"), "warn"),
    **dict.fromkeys(("halted", "tripped"), "bad"),
}


@register.simple_tag(takes_context=True)
def page(context: template.Context, name: str, /, *args: object, **query: object) -> str:
    visit: Visit = context["visit"]
    return visit.url(name, *args, **query)


@register.simple_tag
def visit_of(request: HttpRequest) -> Visit:
    """For a page that one of Django's own views renders."""
    return Visit(request, next(site for site in all_sites if site.name == request.current_app))


@register.filter
def may(visit: Visit, permission: str) -> bool:
    return visit.may(permission)


@register.filter
def tone(state: str) -> str:
    return _TONES.get(state, "busy")


@register.filter
def badge(intent: Intent) -> SafeString:
    words = wording.standing(intent.state, intent.reason, bool(intent.finished_at))
    return format_html('<span class="nt-badge nt-{}">{}</span>', tone(intent.state), words)


@register.filter
def status(suppression: Suppression) -> str:
    if suppression.lifted_at:
        return "lifted"
    return "expired" if suppression.expires_at and suppression.expires_at <= timezone.now() else "in force"


@register.filter
def words(code: object) -> str:
    return str(code).replace("_", " ")


@register.filter
def count(number: int) -> str:
    return f"{number:,}"


@register.filter
def moment(at: datetime | None) -> str:
    if at is None:
        return ""
    text = f"{timezone.localtime(at):%Y-%m-%d %H:%M:%S %Z}"
    return format_html('<time datetime="{}">{}</time>', at.isoformat(), text)


@register.filter
def duration(seconds: float) -> str:
    span = timedelta(seconds=seconds)
    return format_timedelta(span, threshold=2, format="short", locale="en") if seconds > 0 else "none"


@register.filter
def against_target(period: Period) -> str:
    return "" if period.share is None else "nt-good" if period.share >= TARGET else "nt-bad"


@register.filter
def with_code(text: str) -> str:
    """Backticks mark a command."""
    pairs = zip_longest(text.split("`")[::2], text.split("`")[1::2], fillvalue="")
    return format_html_join("", "{}<code>{}</code>", pairs)


@register.filter
def sms_size(message: Any) -> SmsSize | None:
    return measure_sms(message.text) if isinstance(message, Sms) else None


@register.filter
def listed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


@register.filter
def bars(breakdown: Breakdown) -> Iterator[tuple[Share, str, str]]:
    """Each share with its start and width."""
    start = 0.0
    for share in breakdown.shares:
        width = share.intents / breakdown.total
        yield share, f"{start:.2%}", f"{width:.2%}"
        start += width
