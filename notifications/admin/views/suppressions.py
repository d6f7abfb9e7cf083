"""Who must not be contacted, and each address's history."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse

from notifications.addresses import mask, read_address
from notifications.admin.actions import (
    ReasonForm,
    RegionsForm,
    Values,
    act,
    attempt,
    choices,
    form_of,
    in_regions,
)
from notifications.admin.regions import read_regions
from notifications.admin.visits import Visit
from notifications.conf import settings
from notifications.exceptions import InvalidAddress
from notifications.ledger.audit import Staff, audit
from notifications.ledger.digests import address_digest
from notifications.models import Consent, Suppression
from notifications.operations import suppressions
from notifications.reports.listings import PAGE, page_of
from notifications.reports.wording import why
from notifications.states import RECIPIENTS_CHOICE, SuppressionReason


class SuppressForm(RegionsForm):
    address = forms.CharField(label="Email address or phone number")
    kind = forms.ChoiceField(
        choices=choices([SuppressionReason.MANUAL, *sorted(RECIPIENTS_CHOICE)]),
        help_text="Staff can lift only a manual one. A complaint or an unsubscribe stops only marketing.",
    )
    expires_at = forms.DateTimeField(
        label="Ends", required=False, widget=forms.DateTimeInput({"type": "datetime-local"})
    )


def suppression_list(visit: Visit) -> HttpResponse:
    listing = page_of(Suppression.objects.using(visit.using), visit.before)
    return visit.render("suppressions", "Suppressions", listing=listing)


def look_up(visit: Visit) -> HttpResponse:
    try:
        address = read_address(visit.request.POST.get("q", ""))[1]
    except InvalidAddress as error:
        messages.error(visit.request, str(error))
        return visit.redirect("suppression_changelist")
    rows = Suppression.objects.filter(address_digest=address_digest(address))
    latest, unreachable = read_regions(lambda using: max(rows.using(using).values_list("pk"), default=None))
    found = {region: row[0] for region, row in latest.items() if row}
    if unreachable:
        messages.warning(visit.request, f"Not searched, as the database is down: {', '.join(unreachable)}.")
    if not found:
        messages.info(visit.request, f"No suppression was found for {mask(address)}.")
        return visit.redirect("suppression_changelist")
    if len(found) > 1:
        messages.info(visit.request, f"This address has a history in each of: {', '.join(found)}.")
    region = visit.region if visit.region in found else next(iter(found))
    return visit.redirect("suppression_change", found[region], region=region)


def history(visit: Visit, pk: int) -> HttpResponse:
    return _history(visit, visit.get(Suppression.objects.all(), pk), form=ReasonForm())


def reveal(visit: Visit, pk: int) -> HttpResponse:
    suppression, form = visit.get(Suppression.objects.all(), pk), form_of(visit, ReasonForm)

    def perform(staff: Staff, _: Values) -> HttpResponse:
        audit(visit.using, staff, "reveal", suppression=pk)
        return _history(visit, suppression, revealed=True)

    return attempt(visit, form, perform) or _history(visit, suppression, form=form)


def _history(visit: Visit, suppression: Suppression, **context: Any) -> HttpResponse:
    digest = suppression.address_digest
    rows = Suppression.objects.using(visit.using).filter(address_digest=digest).order_by("-created_at")
    consents = Consent.objects.using(visit.using).filter(address_digest=digest).order_by("-given_at")
    return visit.render(
        "suppression",
        f"Suppressions of {mask(suppression.address) or 'an erased address'}",
        suppression=suppression,
        history=rows[:PAGE],
        consents=consents[:PAGE],
        recipients_choice=RECIPIENTS_CHOICE,
        **context,
    )


def add(visit: Visit) -> HttpResponse:
    def perform(staff: Staff, values: Values) -> HttpResponse:
        def suppress(using: str) -> str:
            kind, expires_at = SuppressionReason(values["kind"]), values["expires_at"]
            added = suppressions.add_suppression(
                using, staff, values["address"], kind=kind, expires_at=expires_at
            )
            return f"{mask(added.address)} is suppressed."

        in_regions(visit, values, suppress)
        return visit.redirect("suppression_changelist")

    form = form_of(visit, SuppressForm, address="")
    lead = "It also stops what is already waiting to be sent."
    if len(settings().regions) > 1:
        form.initial["regions"] = [visit.region]  # the address would be stored in each
    back = visit.url("suppression_changelist")
    return act(visit, form, perform, "Suppress an address", lead=lead, button="Suppress", back=back)


def lift(visit: Visit, pk: int) -> HttpResponse:
    suppression = visit.get(Suppression.objects.all(), pk)

    def perform(staff: Staff, _: Values) -> HttpResponse:
        suppressions.lift_suppression(visit.using, staff, pk)
        messages.success(visit.request, "Lifted. What it stopped stays unsent until you resend it.")
        return visit.redirect("suppression_change", pk)

    return act(
        visit,
        form_of(visit, ReasonForm),
        perform,
        f"Lift the suppression of {mask(suppression.address) or 'an erased address'}",
        lead=f"It is suppressed because {why(suppression.reason)}.",
        button="Lift",
        back=visit.url("suppression_change", pk),
    )
