"""One intent's timeline and message, its peers, and its batch."""

from typing import Any

from django.core import signing
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.utils import timezone

from notifications.admin.actions import ReasonForm, Values, attempt, form_of
from notifications.admin.frames import framed
from notifications.admin.visits import Visit
from notifications.delivery.composing import compose
from notifications.exceptions import RenderError, VersionUnavailable
from notifications.ledger.audit import Staff, audit
from notifications.ledger.snapshots import load_sendables
from notifications.ledger.suppressions import in_force
from notifications.messages import Email, Sms
from notifications.models import Intent
from notifications.notification_types import DJANGO_MAIL
from notifications.reports.batches import batch_breakdown
from notifications.reports.listings import PAGE, listed_intents
from notifications.reports.peers import peers_of, submission_window
from notifications.reports.timelines import timeline_of
from notifications.reports.verdicts import verdict_on

TICKET_LASTS = 60  # seconds from a reveal until its frame must have loaded


def intent_of(visit: Visit, pk: int) -> Intent:
    return visit.get(listed_intents(visit.using), pk)


def timeline(visit: Visit, pk: int) -> HttpResponse:
    return _timeline(visit, intent_of(visit, pk), form=ReasonForm())


def reveal(visit: Visit, pk: int) -> HttpResponse:
    intent, form = intent_of(visit, pk), form_of(visit, ReasonForm)

    def perform(staff: Staff, _: Values) -> HttpResponse:
        audit(visit.using, staff, "reveal", intent_id=pk)
        message, fault = _message(visit, intent)
        ticket = _tickets(visit, pk).sign("")
        return _timeline(visit, intent, revealed=True, message=message, fault=fault, ticket=ticket)

    return attempt(visit, form, perform) or _timeline(visit, intent, form=form)


def message_frame(visit: Visit, pk: int) -> HttpResponse:
    """Opens only to the person whose reveal of this intent was just logged."""
    try:
        _tickets(visit, pk).unsign(visit.request.GET.get("ticket", ""), max_age=TICKET_LASTS)
    except signing.BadSignature:
        raise PermissionDenied from None
    message, _ = _message(visit, intent_of(visit, pk))
    if not isinstance(message, Email):
        raise Http404("This intent has no HTML to show.")
    return framed(message.html)


def _tickets(visit: Visit, pk: int) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"notifications.reveal:{visit.region}:{pk}:{visit.request.user.pk}")


def _message(visit: Visit, intent: Intent) -> tuple[Email | Sms | None, str]:
    if intent.type == DJANGO_MAIL.name:
        return None, ""
    [sendable] = load_sendables(visit.using, [intent.pk], timezone.now())
    if not sendable.destination:
        return None, "It has no address: there never was one, or it has been removed."
    try:
        return compose(sendable, intent.submission), ""
    except (RenderError, VersionUnavailable) as error:
        return None, str(error)


def _timeline(visit: Visit, intent: Intent, **context: Any) -> HttpResponse:
    related = listed_intents(visit.using).filter(event=intent.event_id, recipient_id=intent.recipient_id)
    suppressions, digest = in_force(visit.using, timezone.now()), intent.address_digest
    return visit.render(
        "timeline",
        f"Intent {intent.pk}",
        intent=intent,
        verdict=verdict_on(intent),
        entries=timeline_of(intent),
        related=sorted(related.exclude(pk=intent.pk)[:PAGE], key=lambda other: other.pk)
        if intent.event_id
        else [],
        suppressions=list(suppressions.filter(address_digest=digest)) if digest else [],
        # It may hold a password-reset link, which a provider's reply or a bounce may quote.
        sealed=intent.type == DJANGO_MAIL.name,
        **context,
    )


def peers(visit: Visit, pk: int) -> HttpResponse:
    intent = intent_of(visit, pk)
    breakdown, only = peers_of(intent), visit.request.GET.get("only", "")
    return visit.render(
        "peers",
        f"Peers of intent {pk}",
        intent=intent,
        window=submission_window(intent),
        breakdown=breakdown,
        only=only,
        listing=breakdown.page(visit.before, only),
    )


def batch(visit: Visit) -> HttpResponse:
    name, only = visit.request.GET.get("id", ""), visit.request.GET.get("only", "")
    breakdown = batch_breakdown(visit.using, name)
    listing = breakdown.page(visit.before, only)
    return visit.render("batch", f"Batch {name}", batch=name, breakdown=breakdown, only=only, listing=listing)
