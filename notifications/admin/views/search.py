"""The one search box, and the list under it."""

import re

from django import forms
from django.http import HttpResponse

from notifications.addresses import read_address
from notifications.admin.actions import PlainForm, optional_choice, version_field
from notifications.admin.answers import Answer, answers_about
from notifications.admin.regions import read_regions
from notifications.admin.visits import Visit
from notifications.catalog import declared_types
from notifications.conf import settings
from notifications.exceptions import InvalidAddress
from notifications.models import FrozenInputs
from notifications.reports.explanations import NOTHING_FOUND
from notifications.reports.listings import intents_page
from notifications.reports.search import MOST_RESULTS, find_ids, load_intents
from notifications.states import Channel, State
from notifications.text import clean_text

_FOUND = re.compile(r"([a-z0-9_-]+):([0-9]{1,18}(?:\.[0-9]{1,18})*)")
_LOOKS_LIKE_AN_ADDRESS = re.compile(r"@|^\s*[+(0]|\d[ -]\d{3}")


class ListFilter(PlainForm):
    state = optional_choice(lambda: State, "Any state")
    channel = optional_choice(lambda: Channel, "Any channel")
    type = optional_choice(lambda: sorted(declared_types()), "Any type")
    version = version_field(widget=forms.HiddenInput)
    reason = forms.CharField(required=False, widget=forms.HiddenInput)


def intent_list(visit: Visit) -> HttpResponse:
    if query := visit.request.GET.get("q"):  # for links from other tools
        return _search(visit, query)
    form = ListFilter(visit.request.GET)
    form.is_valid()
    filters = {name: value for name, value in form.cleaned_data.items() if value}
    listing = intents_page(visit.using, visit.before, **filters)
    return visit.render(
        "intents", "What happened to a notification?", form=form, listing=listing, chosen=filters
    )


def search(visit: Visit) -> HttpResponse:
    return _search(visit, visit.request.POST.get("q", ""))


def _search(visit: Visit, query: str) -> HttpResponse:
    """The answer's URL holds ids and not the query, so it can be logged, reloaded and passed on."""
    query = clean_text(query).strip()
    if not query:
        return visit.redirect("intent_changelist")
    ids, unreachable = read_regions(lambda using: find_ids(using, query))
    found = {region: matches for region, matches in ids.items() if matches}
    if not found:
        return visit.render(
            "results", "Search", query=query, missed=unreachable, nothing=NOTHING_FOUND, hint=_hint(query)
        )
    if len(found) == 1 and not unreachable:
        [(region, matches)] = found.items()
        rows = FrozenInputs.objects.using(settings().database_of(region)).filter(pk__in=matches)
        if not rows.exclude(batch=query).exists():
            return visit.redirect("batch", id=query, region=region)
    share = MOST_RESULTS // len(found)  # web servers limit a URL's length
    listed = [f"{region}:{'.'.join(map(str, matches[-share:]))}" for region, matches in found.items()]
    capped = any(len(matches) >= share for matches in found.values())
    return visit.redirect("results", found=listed, missed=unreachable, capped=capped or None)


def _hint(query: str) -> str:
    """Why it was not searched for as an address, if it seems meant as one."""
    try:
        read_address(query)
    except InvalidAddress as error:
        return str(error) if _LOOKS_LIKE_AN_ADDRESS.search(query) else ""
    return ""


def results(visit: Visit) -> HttpResponse:
    given = filter(None, map(_FOUND.fullmatch, visit.request.GET.getlist("found")))
    ids = {found[1]: list(map(int, found[2].split(".")[:MOST_RESULTS])) for found in given}

    def read(using: str) -> list[Answer]:
        region = settings().region_of(using)
        return answers_about({region: load_intents(using, ids.get(region, []))})

    answers, unreachable = read_regions(read)
    missed = {*unreachable, *visit.request.GET.getlist("missed")}
    return visit.render(
        "results",
        "Search",
        answers=[answer for of_region in answers.values() for answer in of_region],
        missed=[region for region in settings().regions if region in missed],
        capped="capped" in visit.request.GET,
        nothing="These notifications are no longer in the ledger.",
    )
