"""A type's messages, rendered with its samples."""

from contextlib import suppress

from django.http import Http404, HttpResponse

from notifications.admin.frames import framed
from notifications.admin.views.rollouts import declared
from notifications.admin.visits import Visit
from notifications.conf import settings
from notifications.exceptions import RenderError
from notifications.messages import Email
from notifications.rendering.previews import Preview, previews

_FACETS = ("version", "channel", "locale", "sample")


def _chosen(visit: Visit, every: list[Preview]) -> tuple[Preview, dict[str, list[str]]]:
    """The preview nearest to the query string, and what else each facet offers."""
    offered = {}
    for facet in _FACETS:
        offered[facet] = list(dict.fromkeys(str(getattr(preview, facet)) for preview in every))
        wanted = visit.request.GET.get(facet, settings().default_locale if facet == "locale" else "")
        wanted = wanted if wanted in offered[facet] else offered[facet][0]
        every = [preview for preview in every if str(getattr(preview, facet)) == wanted]
    return every[0], offered


def _previews(type: str) -> list[Preview]:
    if not (every := list(previews(declared(type)))):
        raise RenderError(f"{type} has no templates here.")
    return every


def preview(visit: Visit, type: str) -> HttpResponse:
    try:
        shown, offered = _chosen(visit, _previews(type))
    except RenderError as error:
        return visit.render("preview", f"Preview of {type}", fault=str(error))
    current = {facet: str(getattr(shown, facet)) for facet in _FACETS}
    facets = {
        facet: [
            (value, visit.url("preview", type, **{**current, facet: value}), value == current[facet])
            for value in values
        ]
        for facet, values in offered.items()
    }
    return visit.render(
        "preview",
        f"Preview of {type}",
        facets=facets,
        message=shown.message,
        fault=shown.fault,
        frame=visit.url("preview_frame", type, **current),
    )


def preview_frame(visit: Visit, type: str) -> HttpResponse:
    with suppress(RenderError):
        if isinstance(message := _chosen(visit, _previews(type))[0].message, Email):
            return framed(message.html)
    raise Http404("This preview has no HTML to show.")
