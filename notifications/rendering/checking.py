"""Everything that can be found wrong with the templates before a message needs them."""

from collections.abc import Iterator
from contextlib import suppress

from notifications.catalog import NotificationType
from notifications.conf import settings
from notifications.exceptions import RenderError
from notifications.messages import Email
from notifications.notification_types import templated_types
from notifications.rendering.compose import PROVIDED
from notifications.rendering.inlining import Inlined
from notifications.rendering.lint import lint
from notifications.rendering.locales import fallbacks, normalise_locale
from notifications.rendering.previews import UNSUBSCRIBE_PATH, previews
from notifications.rendering.releases import release_problems
from notifications.rendering.sources import sources
from notifications.rendering.variables import BadDeclaration, variables_of
from notifications.rendering.versions import HTML, SMS, SUBJECT, TEXT, editions
from notifications.states import Channel, Purpose


def declaration_problems() -> list[str]:
    """What stops a declared type from rendering at all. It compiles nothing, so it suits a system check."""
    if not normalise_locale(settings().default_locale):
        return [f"DEFAULT_LOCALE, {settings().default_locale!r}, is not a known locale."]
    try:
        return [
            problem
            for kind in templated_types().values()
            for problem in (*_bad_variables(kind), *_missing_files(kind, kind.version))
        ]
    except OSError as error:
        return [f"The templates cannot be read: {error}"]


def template_problems() -> list[str]:
    """The whole of `templates check`. It needs no database."""
    if problems := declaration_problems():
        return problems
    for kind in templated_types().values():
        for version in {version for version, _ in editions(sources(), kind.name) if version != kind.version}:
            problems += _missing_files(kind, version)
        problems += [*_misplaced_files(kind), *_unsafe_output(kind), *_failed_samples(kind)]
    return list(dict.fromkeys(problems + release_problems()))


def _bad_variables(kind: NotificationType) -> list[str]:
    try:
        variables_of(kind)
    except BadDeclaration as error:
        return [f"{kind.name}: {error}."]
    return []


def _missing_files(kind: NotificationType, version: int) -> Iterator[str]:
    defaults = fallbacks(normalise_locale(settings().default_locale))
    for channel in kind.channels:
        edition = editions(sources(), kind.name).get((version, channel))
        if edition is None and version < kind.version:
            continue  # the channel was added later
        locales = dict(edition.locales) if edition else {}
        if locales.keys().isdisjoint(defaults):
            locales[defaults[-1]] = {}
        for locale, parts in locales.items():
            for part in (SUBJECT, TEXT) if channel == Channel.EMAIL else (SMS,):
                if part not in parts:
                    yield (
                        f"{kind.name}/v{version}/{locale}/{part} is not in TEMPLATE_DIRS "
                        "or any app's notification_templates folder."
                    )


def _misplaced_files(kind: NotificationType) -> Iterator[str]:
    used = {name for edition in editions(sources(), kind.name).values() for name in edition.files}
    for name in sorted(sources().files):
        if name.startswith(f"{kind.name}/") and name not in used and "/." not in name:
            yield (
                f"{name} is never used. A message's files are {SUBJECT}, {TEXT}, {HTML} and {SMS}, "
                f"in {kind.name}/v<number>/<locale>/."
            )
    for (version, channel), edition in editions(sources(), kind.name).items():
        for name in sorted(edition.files):
            if kind.purpose != Purpose.MARKETING and "marketing" in name.split("/")[:-1]:
                title = f"{kind.name} v{version} ({channel})"
                yield f"{title} is transactional, but uses the marketing partial {name}."


def _unsafe_output(kind: NotificationType) -> Iterator[str]:
    names = {*PROVIDED, *kind.variables}
    for edition in editions(sources(), kind.name).values():
        for parts in edition.locales.values():
            for part, name in parts.items():
                with suppress(RenderError):  # the samples report it
                    yield from lint(Inlined(sources(), name), html=part == HTML, names=names)


def _failed_samples(kind: NotificationType) -> Iterator[str]:
    reported = set()
    for preview in previews(kind):
        where = f"{kind.name} v{preview.version} ({preview.channel}, {preview.locale})"
        message = preview.message
        if preview.fault and (where, preview.fault) not in reported:
            reported.add((where, preview.fault))
            yield f"{where}, with {preview.sample!r} data: {preview.fault}"
        if isinstance(message, Email) and kind.purpose == Purpose.MARKETING:
            for part, body in ((TEXT, message.text), (HTML, message.html)):
                if (body or part == TEXT) and UNSUBSCRIBE_PATH not in body:
                    yield f"{where} is marketing, but {part} does not show {{{{ unsubscribe_url }}}}."
