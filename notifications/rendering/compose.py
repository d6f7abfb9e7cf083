"""From an intent's frozen inputs to its message. The same inputs always give the same message."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from notifications.addresses import MAX_NAME, parse_mailbox
from notifications.catalog import NotificationType, declared_types
from notifications.conf import settings
from notifications.exceptions import InvalidAddress, RenderError, VersionUnavailable
from notifications.messages import Attachment, Email, Mailbox, Sms
from notifications.rendering.context import DROPPED
from notifications.rendering.engine import GLOBALS, Compiled
from notifications.rendering.filters import READER, Reader
from notifications.rendering.locales import fallbacks, normalise_locale
from notifications.rendering.scalars import Unfit
from notifications.rendering.sms import measure_sms, prefer_gsm, shorten_to_fit
from notifications.rendering.sources import Sources, sources
from notifications.rendering.variables import BadDeclaration, Variable, absent, thaw_fields, variables_of
from notifications.rendering.versions import HTML, SMS, SUBJECT, TEXT, editions
from notifications.states import Channel
from notifications.text import one_line

MAX_SUBJECT = 200
PROVIDED = frozenset({"recipient_name", "language", "created_at", "site_url", "unsubscribe_url", *GLOBALS})
_HEADER_URL = re.compile(r"https?://[!#-;=?-~]{1,900}")
_LINK = re.compile(r"https?://\S+")
_NO_UNSUBSCRIBE = absent("unsubscribe_url")


@dataclass(slots=True, repr=False)
class Inputs:
    type: str
    version: int
    template_hash: str  # empty matches any
    channel: str
    locale: str
    timezone: str
    context: dict[str, Any]  # as stored
    name: str
    destination: str
    sender: str
    site_url: str
    reference: str
    created_at: datetime
    unsubscribe_url: str = ""


@dataclass(frozen=True, slots=True)
class _Plan:
    """Everything that messages of one version, channel and locale share."""

    variables: Mapping[str, Variable]
    attaching: tuple[str, ...]
    locale: str
    language: str
    parts: Mapping[str, Compiled]


def render(inputs: Inputs) -> Email | Sms:
    kind = declared_types().get(inputs.type)
    if kind is None:
        raise VersionUnavailable(f"The type {inputs.type!r} is not declared in this process.")
    plan = _plan(
        _readable_sources(), kind, inputs.version, inputs.template_hash, inputs.channel, inputs.locale
    )
    if DROPPED in inputs.context:
        raise RenderError(f"{inputs.context[DROPPED]!r} could not be stored when this intent was made")
    try:
        data = thaw_fields(plan.variables, inputs.context)
    except Unfit as unfit:
        raise RenderError(str(unfit)) from None
    site_url = inputs.site_url.rstrip("/")
    name = one_line(inputs.name, MAX_NAME)
    values = {
        **GLOBALS,
        "recipient_name": name,
        "language": plan.language,
        "created_at": inputs.created_at,
        "site_url": site_url,
        "unsubscribe_url": inputs.unsubscribe_url or _NO_UNSUBSCRIBE,
        READER: Reader(plan.locale, plan.language, inputs.timezone, site_url),
        **data,
    }
    if inputs.channel == Channel.EMAIL:
        return _email(inputs, plan, values, name)
    return Sms(
        inputs.reference, inputs.destination, plan.language, inputs.sender, _sms_text(kind, plan, values)
    )


def _readable_sources() -> Sources:
    try:
        return sources()
    except OSError as error:
        raise VersionUnavailable(f"The templates cannot be read: {error}") from None


@lru_cache(maxsize=2048)
def _plan(
    found: Sources, kind: NotificationType, version: int, digest: str, channel: str, locale: str
) -> _Plan:
    title = f"{kind.name} v{version} ({channel})"
    edition = editions(found, kind.name).get((version, channel))
    if edition is None:
        raise VersionUnavailable(f"This process has no templates for {title}.")
    if digest and digest != edition.hash:
        raise VersionUnavailable(f"{title} has the hash {edition.hash} here, but the intent needs {digest}.")
    default = normalise_locale(settings().default_locale)
    locale = normalise_locale(locale) or default
    language = next((tag for tag in fallbacks(locale) + fallbacks(default) if tag in edition.locales), None)
    if language is None:
        raise RenderError(f"{title} has no templates in the default locale, {settings().default_locale!r}")
    files = edition.locales[language]
    for part in (SUBJECT, TEXT) if channel == Channel.EMAIL else ():
        if part not in files:
            raise RenderError(f"{title} has no {part} in {language!r}")
    try:
        variables = variables_of(kind)
    except BadDeclaration as error:
        raise RenderError(str(error)) from None
    attaching = tuple(name for name, variable in variables.items() if variable.attaches)
    parts = {}
    for part, name in files.items():
        if isinstance(compiled := _compiled(found, name), str):
            raise RenderError(compiled)
        parts[part] = compiled
    return _Plan(variables, attaching, locale, language, parts)


@lru_cache(maxsize=2048)
def _compiled(found: Sources, name: str) -> Compiled | str:
    """Or why not. A fault is cached too, or a broken version would be compiled for every intent."""
    try:
        return Compiled(found, name)
    except RenderError as error:
        return str(error)


def _email(inputs: Inputs, plan: _Plan, values: dict[str, Any], name: str) -> Email:
    try:
        sender = parse_mailbox(inputs.sender)
    except InvalidAddress as error:
        raise RenderError(f"the sender is not valid: {error}") from None
    text, html = plan.parts[TEXT], plan.parts.get(HTML)
    plain = text.context(values)
    subject = one_line(plan.parts[SUBJECT].run(plain).strip(), MAX_SUBJECT)
    if not subject:
        raise RenderError("the subject came out empty")
    return Email(
        inputs.reference,
        inputs.destination,
        plan.language,
        sender,
        (Mailbox(inputs.destination, name),),
        subject,
        text.run(plain),
        html.run(html.context(values)) if html else "",
        inputs.created_at,
        headers=_unsubscribe_headers(inputs.unsubscribe_url) if inputs.unsubscribe_url else (),
        attachments=_attachments(plan, values) if plan.attaching else (),
    )


def _unsubscribe_headers(url: str) -> tuple[tuple[str, str], ...]:
    if not _HEADER_URL.fullmatch(url):
        raise RenderError("the unsubscribe link is not an ASCII web address of at most 900 characters")
    return ("List-Unsubscribe", f"<{url}>"), ("List-Unsubscribe-Post", "List-Unsubscribe=One-Click")


def _attachments(plan: _Plan, values: dict[str, Any]) -> tuple[Attachment, ...]:
    files: list[Any] = []
    for name in plan.attaching:
        value = values.get(name)
        files += value if isinstance(value, list) else [value]
    return tuple(file for file in files if isinstance(file, Attachment))


def _sms_text(kind: NotificationType, plan: _Plan, values: dict[str, Any]) -> str:
    template = plan.parts[SMS]

    def write(changed: dict[str, Any]) -> str:
        return prefer_gsm(template.run(template.context(changed)).strip())

    text = write(values)
    if not text:
        raise RenderError("the SMS came out empty")
    size = measure_sms(text)
    if size.segments <= kind.sms_segments:
        return text
    problem = (
        f"the SMS needs {size.segments} {size.encoding} segments, and sms_segments is {kind.sms_segments}"
    )
    long = values.get(kind.sms_shorten)
    if not isinstance(long, str):
        raise RenderError(problem)
    shorter = shorten_to_fit(long, lambda cut: write(values | {kind.sms_shorten: cut}), kind.sms_segments)
    if shorter is None:
        raise RenderError(f"{problem}; shortening {kind.sms_shorten!r} is not enough")
    # Two stand-ins give different links only if the template builds one from the variable.
    first, second = (_LINK.findall(write(values | {kind.sms_shorten: word})) for word in ("a", "b"))
    if first != second:
        raise RenderError(f"{problem}; shortening {kind.sms_shorten!r} would break a link")
    return shorter
