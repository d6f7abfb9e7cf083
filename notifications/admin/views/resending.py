"""Sending one intent again."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse

from notifications.addresses import mask
from notifications.admin.actions import ReasonForm, Values, act, form_of
from notifications.admin.views.intents import intent_of
from notifications.admin.visits import Visit
from notifications.ledger.audit import Staff
from notifications.notification_types import DJANGO_MAIL
from notifications.operations import resending
from notifications.reports.verdicts import verdict_on
from notifications.reports.wording import NOUNS


class ResendForm(ReasonForm):
    address = forms.CharField(label="Corrected address", required=False)
    understood = forms.BooleanField(label="Send it, even if that makes two")


def resend(visit: Visit, pk: int) -> HttpResponse:
    intent, form = intent_of(visit, pk), form_of(visit, ResendForm, address="", understood=False)
    hint = f"Leave it empty to use {mask(intent.destination)} again. A correction is for this message only."
    form.fields["address"].help_text = hint
    doubtful = resending.may_have_arrived(intent)
    if not doubtful:
        del form.fields["understood"]
    if intent.type == DJANGO_MAIL.name:  # the operation refuses to redirect it
        form.fields["address"] = forms.CharField(required=False, widget=forms.HiddenInput, label="")

    def perform(staff: Staff, values: Values) -> HttpResponse:
        second = resending.resend(visit.using, staff, pk, address=values["address"] or None)
        messages.success(visit.request, f"Intent {pk} was resent once, as intent {second.pk}.")
        return visit.redirect("intent_change", second.pk)

    return act(
        visit,
        form,
        perform,
        f"Resend the {NOUNS[intent.channel]} for {intent.event_key or f'intent {pk}'}",
        lead=verdict_on(intent).sentence,
        warning="The first may have arrived, so the recipient could get it twice." if doubtful else "",
        obstacle=resending.obstacle_to_resend(intent),
        button="Resend",
        back=visit.url("intent_change", pk),
    )
