"""Exporting and erasing one recipient."""

from django import forms
from django.http import HttpResponse, JsonResponse

from notifications.admin.actions import ReasonForm, RegionsForm, Values, act, form_of, in_regions
from notifications.admin.regions import read_regions
from notifications.admin.visits import Visit
from notifications.exceptions import ActionRefused
from notifications.ledger.audit import Staff
from notifications.operations.erasure import erase_recipient
from notifications.operations.exporting import export_recipient


class PersonForm(ReasonForm):
    recipient_id = forms.CharField(required=False, help_text="Such as seller:73.")
    address = forms.CharField(
        label="Email address or phone number", required=False, help_text="Give either, or both."
    )


class EraseForm(PersonForm, RegionsForm):
    understood = forms.BooleanField(label="Erase for good")


def _person(values: Values) -> dict[str, str | None]:
    return {name: values[name] or None for name in ("recipient_id", "address")}


def export(visit: Visit) -> HttpResponse:
    def perform(staff: Staff, values: Values) -> HttpResponse:
        exports, unreachable = read_regions(lambda using: export_recipient(using, staff, **_person(values)))
        if unreachable:
            raise ActionRefused(f"The export would be incomplete. No answer from: {', '.join(unreachable)}.")
        return JsonResponse(
            list(exports.values()),
            safe=False,
            json_dumps_params={"indent": 2, "ensure_ascii": False},
            headers={"Content-Disposition": 'attachment; filename="recipient.json"'},
        )

    lead = "Everything that the ledger holds about one person, as a JSON file."
    form = form_of(visit, PersonForm, address="")
    return act(visit, form, perform, "Export a recipient's data", lead=lead, button="Download")


def erase(visit: Visit) -> HttpResponse:
    def perform(staff: Staff, values: Values) -> HttpResponse:
        def do(using: str) -> str:
            done = erase_recipient(using, staff, **_person(values))
            others = (
                f" These ids shared an address, and remain: {', '.join(done.others)}." if done.others else ""
            )
            return (
                f"Erased intents: {done.intents:,} ({done.cancelled:,} cancelled). "
                f"Consents: {done.consents:,}. Suppressions, still in force: {done.suppressions:,}.{others}"
            )

        in_regions(visit, values, do)
        return visit.redirect("erase")

    return act(
        visit,
        form_of(visit, EraseForm, address="", understood=False),
        perform,
        "Erase a recipient's data",
        lead="It cancels what is unsent, and removes their address, name and content. Suppressions stay.",
        warning="This cannot be undone.",
        button="Erase",
        danger=True,
    )
