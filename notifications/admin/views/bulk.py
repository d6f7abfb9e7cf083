"""The review list, and acting on a selection: dry run first, then progress."""

import json
from hashlib import sha256

from django import forms
from django.http import HttpResponse
from django.utils import timezone

from notifications.admin.actions import (
    ReasonForm,
    Values,
    act,
    attempt,
    form_of,
    optional_choice,
    version_field,
)
from notifications.admin.visits import Visit
from notifications.catalog import declared_types
from notifications.conf import settings
from notifications.exceptions import NotificationsError
from notifications.ledger.audit import Staff
from notifications.models import BulkAction
from notifications.operations import bulk
from notifications.reports.listings import page_of
from notifications.reports.wording import REASONS
from notifications.states import Channel, State

_MEANINGS = {
    bulk.Action.QUARANTINE: "Quarantine: set aside for review",
    bulk.Action.CANCEL: "Cancel: never send",
    bulk.Action.REPLAY: "Replay: try again as it is",
    bulk.Action.REISSUE: "Reissue: send on another version",
}


def _moment() -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local", "step": 1})
    return forms.DateTimeField(required=False, widget=widget)


class BulkForm(ReasonForm):
    action = forms.ChoiceField(choices=[(str(action), words) for action, words in _MEANINGS.items()])
    onto = version_field(label="Reissue on version")
    state = optional_choice(lambda: State)
    cause = optional_choice(lambda: sorted(REASONS))
    channel = optional_choice(lambda: Channel)
    provider = optional_choice(lambda: settings().providers)
    type = optional_choice(lambda: sorted(declared_types()))
    version = version_field(label="Template version")
    batch = forms.CharField(required=False)
    intent = forms.IntegerField(required=False, min_value=1, max_value=2**63 - 1)
    event = forms.CharField(required=False)
    recipient = forms.CharField(label="Recipient id", required=False)
    created_from = _moment()
    created_until = _moment()
    submitted_from = _moment()
    submitted_until = _moment()
    everything = forms.BooleanField(label="With no filter, select every intent", required=False)


def _request_of(values: Values) -> tuple[str, bulk.Selection, int | None]:
    filters = {name: value for name, value in values.items() if value and name != "reason"}
    action, onto = filters.pop("action"), filters.pop("onto", None)
    states = (filters.pop("state"),) if "state" in filters else ()
    ids = (filters.pop("intent"),) if "intent" in filters else ()
    reason = filters.pop("cause", "")
    return action, bulk.Selection(states=states, ids=ids, reason=reason, **filters), onto


def review(visit: Visit) -> HttpResponse:
    actions = (bulk.Action.REPLAY, bulk.Action.REISSUE, bulk.Action.CANCEL)
    return visit.render("review", "Needs a person", groups=bulk.review_groups(visit.using), actions=actions)


def bulk_list(visit: Visit) -> HttpResponse:
    listing = page_of(BulkAction.objects.using(visit.using), visit.before)
    return visit.render("bulk_list", "Bulk actions", listing=listing)


def new_bulk_action(visit: Visit) -> HttpResponse:
    """It starts only what the last dry run was about: a changed form gets a new dry run."""
    form, starting = form_of(visit, BulkForm), visit.request.POST.get("start")
    form.fields["reason"].required = bool(starting)
    preview, fingerprint = None, ""

    def perform(staff: Staff, values: Values) -> HttpResponse:
        started = bulk.start(visit.using, staff, *_request_of(values))
        bulk.advance_bulk_actions(visit.using, timezone.now())  # a small one is done before the page loads
        return visit.redirect("bulkaction_change", started.pk)

    if form.is_bound and set(form.errors) <= {"reason"}:
        action, selection, onto = _request_of(form.cleaned_data)
        fingerprint = sha256(
            json.dumps([visit.region, action, selection.as_json(), onto]).encode()
        ).hexdigest()
        if starting == fingerprint and (response := attempt(visit, form, perform)):
            return response
        try:
            preview = None if form.non_field_errors() else bulk.preview(visit.using, action, selection, onto)
        except NotificationsError as refusal:
            form.add_error(None, str(refusal))
    return visit.render(
        "bulk_new",
        "Quarantine, cancel, replay or reissue",
        form=form,
        preview=preview,
        fingerprint=fingerprint,
        changed=starting and starting != fingerprint,
    )


def progress(visit: Visit, pk: int) -> HttpResponse:
    action = visit.get(BulkAction.objects.all(), pk)
    response = visit.render("bulk_progress", f"Bulk action {pk}: {action.action}", bulk=action)
    if not action.finished_at:
        response["Refresh"] = "2"
    return response


def stop(visit: Visit, pk: int) -> HttpResponse:
    action = visit.get(BulkAction.objects.all(), pk)

    def perform(staff: Staff, _: Values) -> HttpResponse:
        bulk.stop(visit.using, staff, pk)
        return visit.redirect("bulkaction_change", pk)

    return act(
        visit,
        form_of(visit, ReasonForm),
        perform,
        f"Stop bulk action {pk}: {action.action}",
        lead="It ends where it is. What it has changed stays changed.",
        button="Stop",
        back=visit.url("bulkaction_change", pk),
    )
