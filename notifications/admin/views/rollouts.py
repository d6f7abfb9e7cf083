"""Template versions: their figures, and moving between them."""

from collections.abc import Callable
from typing import NamedTuple

from django import forms
from django.http import Http404, HttpResponse

from notifications.admin.actions import (
    CohortField,
    RegionsForm,
    Values,
    act,
    form_of,
    in_regions,
    version_field,
)
from notifications.admin.visits import Visit
from notifications.catalog import NotificationType
from notifications.ledger.audit import Staff
from notifications.notification_types import templated_types
from notifications.operations import rollouts
from notifications.reports.rollouts import rollout_reports


class VersionForm(RegionsForm):
    version = version_field(required=True)


class RollBackForm(RegionsForm):
    version = version_field(help_text="Leave it empty to drop the candidate, or else go back one version.")


class WidenForm(RegionsForm):
    percent = forms.IntegerField(label="Percent of recipients", min_value=0, max_value=100, initial=5)
    cohort = CohortField()


class StartForm(WidenForm, VersionForm):
    field_order = ["version"]


class Move(NamedTuple):
    label: str
    lead: str
    form: type[RegionsForm]
    operation: Callable[..., object]


MOVES = {
    "start": Move(
        "Roll out",
        "A stable share of recipients gets the version. It halts itself if it does markedly worse.",
        StartForm,
        rollouts.start_rollout,
    ),
    "widen": Move("Widen", "Set the candidate's share, and add to its list.", WidenForm, rollouts.widen),
    "promote": Move("Promote", "Every new intent gets the candidate.", RegionsForm, rollouts.promote),
    "roll-back": Move(
        "Roll back",
        "New intents get the earlier version. Existing ones keep theirs, until you reissue them.",
        RollBackForm,
        rollouts.roll_back,
    ),
    "retire": Move(
        "Retire",
        "No new intent can ever get this version, and its files can go once its receipts are in.",
        VersionForm,
        rollouts.retire,
    ),
}


def declared(type: str) -> NotificationType:
    if type not in templated_types():
        raise Http404("No such notification type.")
    return templated_types()[type]


def rollout_list(visit: Visit) -> HttpResponse:
    reports = [report for report in rollout_reports(visit.using) if report.type in templated_types()]
    return visit.render("rollouts", "Templates", reports=reports)


def move(visit: Visit, type: str, name: str) -> HttpResponse:
    if name not in MOVES:
        raise Http404("No such action.")
    kind, chosen = declared(type), MOVES[name]

    def perform(staff: Staff, values: Values) -> HttpResponse:
        def do(using: str) -> str:
            chosen.operation(using, staff, kind.name, **values)
            return f"{chosen.label} {kind.name}: done."

        in_regions(visit, values, do)
        return visit.redirect("rollout_changelist")

    form, back = form_of(visit, chosen.form), visit.url("rollout_changelist")
    return act(
        visit, form, perform, f"{chosen.label} {type}", lead=chosen.lead, button=chosen.label, back=back
    )
