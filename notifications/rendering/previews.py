"""A type's messages, rendered with samples for a person or a check to look at."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from notifications.catalog import NotificationType
from notifications.conf import settings
from notifications.exceptions import RenderError, VersionUnavailable
from notifications.messages import Email, Sms
from notifications.rendering.compose import Inputs, render
from notifications.rendering.context import freeze_context
from notifications.rendering.locales import normalise_locale
from notifications.rendering.samples import LONG_NAME, MOMENT, sample_contexts
from notifications.rendering.sources import sources
from notifications.rendering.variables import BadDeclaration
from notifications.rendering.versions import editions
from notifications.states import Channel, Purpose

UNSUBSCRIBE_PATH = "/unsubscribe/sample/"


@dataclass(frozen=True, slots=True)
class Preview:
    version: int
    channel: str
    locale: str
    sample: str  # "sample 1" and so on, then the generated "typical", "longest" and "sparse"
    message: Email | Sms | None
    fault: str  # why there is no message


def previews(
    kind: NotificationType, *, version: int | None = None, locale: str = "", channel: str = ""
) -> Iterator[Preview]:
    """Every sample of every version, channel and locale on disk, or of those named. A locale falls back."""
    if locale and not normalise_locale(locale):
        raise RenderError(f"{locale!r} is not a known locale.")
    try:
        samples = sample_contexts(kind)
    except BadDeclaration as error:
        raise RenderError(f"{kind.name}: {error}") from None
    for (number, medium), edition in editions(sources(), kind.name).items():
        if version in (None, number) and channel in ("", medium):
            for tag in [normalise_locale(locale)] if locale else edition.locales:
                for label, context in samples.items():
                    yield Preview(
                        number, medium, tag, label, *_attempt(kind, number, medium, tag, label, context)
                    )


def _attempt(
    kind: NotificationType, version: int, channel: str, locale: str, label: str, context: Mapping[str, Any]
) -> tuple[Email | Sms | None, str]:
    frozen, fault = freeze_context(kind, context, locale)
    if fault:
        return None, fault
    email = channel == Channel.EMAIL
    site_url = settings().site_url.rstrip("/")
    inputs = Inputs(
        type=kind.name,
        version=version,
        template_hash="",
        channel=channel,
        locale=locale,
        timezone="",
        context=frozen,
        name={"longest": LONG_NAME, "sparse": ""}.get(label, "Ann"),
        destination="ann@example.com" if email else "+14155550123",
        sender=(kind.sender or settings().sender) if email else "",
        site_url=site_url,
        reference="preview",
        created_at=MOMENT,
        unsubscribe_url=site_url + UNSUBSCRIBE_PATH if email and kind.purpose == Purpose.MARKETING else "",
    )
    try:
        return render(inputs), ""
    except (RenderError, VersionUnavailable) as error:
        return None, str(error)
