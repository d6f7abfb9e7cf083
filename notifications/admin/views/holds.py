"""Pausing and resuming."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse

from notifications.admin.actions import (
    CohortField,
    ReasonForm,
    RegionsForm,
    Values,
    act,
    form_of,
    in_regions,
    optional_choice,
    version_field,
)
from notifications.admin.visits import Visit
from notifications.catalog import declared_types
from notifications.conf import settings
from notifications.ledger.audit import Staff
from notifications.models import Hold
from notifications.operations import pausing
from notifications.reports.listings import page_of
from notifications.reports.wording import mask_within
from notifications.states import Channel, Queue


class PauseForm(RegionsForm):
    queue = optional_choice(lambda: Queue, "All sending")
    channel = optional_choice(lambda: Channel)
    provider = optional_choice(lambda: settings().providers)
    type = optional_choice(lambda: sorted(declared_types()))
    version = version_field(label="Template version")
    batch = forms.CharField(required=False)
    cohort = CohortField()


def hold_list(visit: Visit) -> HttpResponse:
    released = Hold.objects.using(visit.using).filter(released_at__isnull=False)
    return visit.render("holds", "Holds", listing=page_of(released, visit.before))


def pause(visit: Visit) -> HttpResponse:
    def perform(staff: Staff, values: Values) -> HttpResponse:
        in_regions(visit, values, lambda using: f"Paused {pausing.pause(using, staff, **values)}.")
        return visit.redirect("hold_changelist")

    return act(
        visit,
        form_of(visit, PauseForm),
        perform,
        "Pause",
        lead="Nothing is lost and no attempt is spent: new intents are recorded, and wait. "
        "Each field that you set narrows the pause.",
        button="Pause",
        back=visit.url("hold_changelist"),
    )


def resume(visit: Visit, pk: int) -> HttpResponse:
    hold = visit.get(Hold.objects.all(), pk)

    def perform(staff: Staff, _: Values) -> HttpResponse:
        remaining = pausing.resume(visit.using, staff, pk).remaining
        others = " Other holds are still in force, and may cover the same work." if remaining else ""
        messages.success(visit.request, f"Resumed {hold}.{others}")
        return visit.redirect("hold_changelist")

    return act(
        visit,
        form_of(visit, ReasonForm),
        perform,
        f"Resume {hold}",
        lead=f"{hold.created_by} paused it: {mask_within(hold.reason)}",
        warning="What it holds goes out at once. Quarantine or cancel first whatever must not.",
        obstacle="This hold has already been released." if hold.released_at else "",
        button="Resume",
        back=visit.url("hold_changelist"),
    )
