"""The shape of every action: a form with a reason, one operation, and its answer."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.http import HttpResponse

from notifications.admin.regions import note_failure
from notifications.admin.visits import Visit
from notifications.conf import settings
from notifications.exceptions import ActionRefused, NotificationsError
from notifications.ledger.audit import LONGEST_REASON, Staff
from notifications.ledger.sql import DATABASE_DOWN

Values = dict[str, Any]
Perform = Callable[[Staff, Values], HttpResponse]
LARGEST_VERSION = 2**31 - 1


def choices(values: Iterable[object], empty: str | None = None) -> list[tuple[str, str]]:
    return [*([("", empty)] if empty else []), *((str(value), str(value)) for value in values)]


def optional_choice(values: Callable[[], Iterable[object]], empty: str = "Any") -> forms.ChoiceField:
    return forms.ChoiceField(choices=lambda: choices(values(), empty), required=False)


def version_field(**options: Any) -> forms.IntegerField:
    return forms.IntegerField(**{"min_value": 1, "max_value": LARGEST_VERSION, "required": False, **options})


class CohortField(forms.CharField):
    def __init__(self) -> None:
        hint = "Recipient ids, such as seller:73, on separate lines or with commas."
        super().__init__(required=False, help_text=hint, widget=forms.Textarea({"rows": 2}))

    def clean(self, value: Any) -> list[str]:
        lines = super().clean(value).replace(",", "\n").splitlines()
        return [line.strip() for line in lines if line.strip()]


class PlainForm(forms.Form):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.label_suffix = ""


class ReasonForm(PlainForm):
    reason = forms.CharField(
        max_length=LONGEST_REASON, help_text="It goes into the audit log, with your name."
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["reason"] = self.fields.pop("reason")  # last, above the button


class RegionsForm(ReasonForm):
    """For an action that is usually meant everywhere."""

    regions = forms.MultipleChoiceField(
        choices=lambda: choices(settings().regions),
        initial=lambda: list(settings().regions),
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        regions, reason = self.fields.pop("regions"), self.fields.pop("reason")
        self.fields.update({"regions": regions} if len(settings().regions) > 1 else {}, reason=reason)


Form = TypeVar("Form", bound=ReasonForm)


def form_of(visit: Visit, kind: type[Form], **initial: Any) -> Form:
    """Until it is posted, the query string fills it in."""
    data = visit.request.POST if visit.request.method == "POST" else None
    return kind(data, initial={**visit.request.GET.dict(), **initial})


def attempt(visit: Visit, form: ReasonForm, perform: Perform) -> HttpResponse | None:
    """Perform a valid form. If the operation refuses, the form says why and the result is None."""
    if form.is_valid():
        values = dict(form.cleaned_data)
        try:
            return perform(visit.staff(values.pop("reason")), values)
        except NotificationsError as refusal:
            form.add_error(None, str(refusal))
    return None


def act(visit: Visit, form: ReasonForm, perform: Perform, title: str, **context: Any) -> HttpResponse:
    return attempt(visit, form, perform) or visit.render("action", title, form=form, **context)


def in_regions(visit: Visit, values: Values, do: Callable[[str], str]) -> None:
    """Do it in each chosen region, and tell what `do` says it did. One region's failure stops no other."""
    chosen, failures = values.pop("regions", None) or [visit.region], []
    for region in chosen:
        where = f"Region {region}: " if visit.regions else ""
        try:
            messages.success(visit.request, where + do(settings().database_of(region)))
        except NotificationsError as refusal:
            failures.append(f"{where}{refusal}")
        except DATABASE_DOWN:
            note_failure(region)
            failures.append(f"{where}The database did not answer. Do this again when it is back.")
    if len(failures) == len(chosen):
        raise ActionRefused(" ".join(failures))
    for failure in failures:
        messages.error(visit.request, failure)
