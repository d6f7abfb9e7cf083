"""The endpoints. Their docstrings appear in the OpenAPI description."""

from collections import Counter
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse

from notifications.api.submitting import Answer, Fault, Result, new_batch_id, submit
from notifications.catalog import get_type
from notifications.http.api import shapes
from notifications.http.api.access import Caller, Request
from notifications.http.api.bodies import read_as, read_json, submission_from
from notifications.http.api.description import DescribedApi
from notifications.http.api.errors import answer_errors
from notifications.http.api.replies import Refusal, reply
from notifications.identifiers import identifier
from notifications.ledger.audit import audit
from notifications.models import Intent
from notifications.models.tokens import Scope
from notifications.operations import cancelling, erasure, exporting
from notifications.reports.batches import batch_breakdown
from notifications.reports.breakdowns import Breakdown, shares_of
from notifications.reports.verdicts import verdicts_on
from notifications.submissions import Submission

_STATUSES = {Result.CREATED: 201, Result.ALREADY_THERE: 200, Result.CONFLICT: 409, Result.REFUSED: 422}

api = DescribedApi()
answer_errors(api)


@api.endpoint(
    "events", Scope.SEND, body=Submission, replies=dict.fromkeys(_STATUSES.values(), shapes.ItemAnswer)
)
def submit_event(request: Request) -> HttpResponse:
    """Submit one event for one recipient. It is safe to repeat."""
    caller = request.auth
    [answer] = submit(caller.using, [submission_from(read_json(request))], types=caller.token.types)
    return reply(_item_answer(answer), _STATUSES[answer.result])


@api.endpoint("batches", Scope.SEND, body=shapes.Batch, replies={200: shapes.BatchAnswer})
def submit_batch(request: Request) -> HttpResponse:
    """Submit many events. Each gets its own answer, and a bad one spoils no other. It is safe to repeat."""
    caller, body = request.auth, read_as(request, shapes.Batch)
    if len(body.items) > shapes.MAX_ITEMS:
        raise Refusal(413, "too_large", f"A request takes up to {shapes.MAX_ITEMS:,} items. Split the batch.")
    batch = identifier(body.batch or new_batch_id("http"), "batch")
    answers = submit(caller.using, map(submission_from, body.items), batch=batch, types=caller.token.types)
    counts = Counter(answer.result for answer in answers)
    totals = {result.value: counts[result] for result in Result}
    return reply(shapes.BatchAnswer(batch, totals, list(map(_item_answer, answers))))


@api.endpoint("intents/{id}", Scope.READ, replies={200: shapes.IntentStatus, 404: shapes.Problem})
def read_intent(request: Request, id: int) -> HttpResponse:
    """Where one intent stands."""
    intents = _visible(request.auth, Intent.objects.using(request.auth.using).select_related("event"))
    if not (found := list(intents.filter(id=id))):
        raise Refusal(404, "not_found", "No intent that this token may read has that id.")
    return reply(_statuses(found)[0])


@api.endpoint("batches/{path:batch}", Scope.READ, replies={200: shapes.BatchStatus, 404: shapes.Problem})
def read_batch(request: Request, batch: str, before: int | None = None) -> HttpResponse:
    """Where the intents that a batch created stand."""
    breakdown = batch_breakdown(request.auth.using, identifier(batch, "batch"))
    if request.auth.token.types:
        members = _visible(request.auth, breakdown.members)
        breakdown = Breakdown(members, shares_of(members), breakdown.complete)
    if not breakdown.total:
        raise Refusal(404, "not_found", "That batch created no intent that this token may read.")
    states: Counter[str] = Counter()
    for share in breakdown.shares:
        states[share.state] += share.intents
    page = breakdown.page(before)
    return reply(
        shapes.BatchStatus(
            batch, breakdown.total, breakdown.complete, dict(states), _statuses(page.rows), page.older
        )
    )


@api.endpoint("cancellations", Scope.CANCEL, body=shapes.Cancellation, replies={200: shapes.Cancelled})
def cancel_event(request: Request) -> HttpResponse:
    """Cancel the event's intents that no provider has yet."""
    caller, body = request.auth, read_as(request, shapes.Cancellation)
    allowed, staff = caller.token.types, caller.staff(body.reason)
    if body.type and allowed and body.type not in allowed:
        raise Refusal(403, Fault.TYPE_NOT_ALLOWED, f"This token is only for: {', '.join(allowed)}.")
    with transaction.atomic(caller.using):
        cancelled = sum(
            cancelling.cancel(body.event, type=name, recipient_id=body.recipient_id, using=caller.using)
            for name in ([get_type(body.type).name] if body.type else allowed or [None])
        )
        if cancelled:
            audit(caller.using, staff, "cancel", event=identifier(body.event, "event"), intents=cancelled)
    return reply(shapes.Cancelled(cancelled))


@api.endpoint("erasures", Scope.PRIVACY, body=shapes.Subject, replies={200: erasure.Erasure})
def erase_recipient(request: Request) -> HttpResponse:
    """Cancel what is unsent, and remove a person's id, addresses, name and messages from this region."""
    return reply(erasure.erase_recipient(**_subject(request)))


@api.endpoint("exports", Scope.PRIVACY, body=shapes.Subject, replies={200: dict[str, Any]})
def export_recipient(request: Request) -> HttpResponse:
    """All that this region holds about a person. This is the only reply that contains addresses."""
    return reply(exporting.export_recipient(**_subject(request)))


def _subject(request: Request) -> dict[str, Any]:
    caller, body = request.auth, read_as(request, shapes.Subject)
    person = {"recipient_id": body.recipient_id, "address": body.address}
    return {"using": caller.using, "staff": caller.staff(body.reason), **person}


def _visible(caller: Caller, intents: QuerySet[Intent]) -> QuerySet[Intent]:
    return intents.filter(type__in=caller.token.types) if caller.token.types else intents


def _item_answer(answer: Answer) -> shapes.ItemAnswer:
    intents = [
        shapes.IntentBrief(intent.id, intent.channel, intent.state, intent.reason)
        for intent in answer.intents
    ]
    return shapes.ItemAnswer(answer.result, answer.reason, answer.detail, intents)


def _statuses(intents: list[Intent]) -> list[shapes.IntentStatus]:
    return [
        shapes.IntentStatus(
            id=intent.pk,
            channel=intent.channel,
            state=intent.state,
            reason=intent.reason,
            type=intent.type,
            event=intent.event_key,
            recipient_id=intent.recipient_id,
            batch=intent.batch,
            possible_duplicate=intent.possible_duplicate,
            created_at=intent.created_at,
            finished_at=intent.finished_at,
            verdict=verdict.sentence,
        )
        for intent, verdict in zip(intents, verdicts_on(intents), strict=True)
    ]
