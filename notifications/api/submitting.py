"""Intake for callers who read the answer: the HTTP API and `notifications send`.

`notify` stores bad data, because a checkout cannot mend it. These callers can, so a bad item is refused and
nothing of it is stored: its key stays free for the corrected item.
"""

import secrets
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from django.utils import timezone
from msgspec import Struct

from notifications.api.differences import differences
from notifications.api.drafting import Drafter
from notifications.api.notices import Notice, Recipient
from notifications.delivery.outbox import add_to_outbox
from notifications.ledger.intake import Draft
from notifications.models import Intent
from notifications.notification_types import templated_types
from notifications.states import Reason, State
from notifications.submissions import Submission


class Result(StrEnum):
    CREATED = "created"
    ALREADY_THERE = "already_there"
    CONFLICT = "conflict"  # the key is taken by other content
    REFUSED = "refused"


class Fault(StrEnum):
    MALFORMED = "malformed"
    UNKNOWN_TYPE = "unknown_type"
    TYPE_NOT_ALLOWED = "type_not_allowed"
    DIFFERENT_CONTENT = "different_content"


class Answer(Struct, gc=False):
    result: Result
    reason: str = ""  # a `Fault`, or the `Reason` that the intent would have had
    detail: str = ""  # names fields, never their values
    intents: Sequence[Intent] = ()


class Sound(NamedTuple):
    """A submission that passed every check."""

    submission: Submission
    drafts: list[Draft]


def refusal(reason: str, detail: str) -> Answer:
    return Answer(Result.REFUSED, reason, f"{detail.rstrip('.')}.")


def conflict(what: str, intents: Sequence[Intent] = ()) -> Answer:
    detail = f"The same type, event and recipient came before with a different {what}. The first one stands."
    return Answer(Result.CONFLICT, Fault.DIFFERENT_CONTENT, detail, intents)


def new_batch_id(source: str) -> str:
    return f"{source}-{timezone.now():%Y%m%d}-{secrets.token_hex(6)}"


def submit(
    using: str, items: Iterable[Submission | Answer], *, batch: str | None = None, types: Collection[str] = ()
) -> list[Answer]:
    """An answer for each item, in order. An item that the caller has already refused passes through."""
    drafter = Drafter(using)
    checked = check(drafter, items, types)
    intents = iter(add_to_outbox(using, drafts_of(checked), batch=batch, now=drafter.now))
    answers: list[Answer] = []
    written: set[int] = set()
    for item in checked:
        if isinstance(item, Answer):
            answers.append(item)
            continue
        found = list(islice(intents, len(item.drafts)))
        # An item that is repeated in this call is given the very same new intents.
        new = [intent for intent in found if intent and intent.created and id(intent) not in written]
        written.update(map(id, new))
        if len(new) == len(found):
            answers.append(Answer(Result.CREATED, intents=new))
        else:
            answers.append(answer_to_repeat(item, found, adds_channel=bool(new)))
    return answers


def check(
    drafter: Drafter, items: Iterable[Submission | Answer], types: Collection[str] = ()
) -> list[Sound | Answer]:
    known = templated_types()
    return [item if isinstance(item, Answer) else _check(drafter, item, known, types) for item in items]


def drafts_of(checked: Iterable[Sound | Answer]) -> list[Draft]:
    return [draft for item in checked if isinstance(item, Sound) for draft in item.drafts]


def answer_to_repeat(item: Sound, found: Sequence[Intent | None], *, adds_channel: bool) -> Answer:
    """`adds_channel` means that the type has gained a channel since the item first came."""
    pairs = [(draft, intent) for draft, intent in zip(item.drafts, found, strict=True) if intent]
    intents = [intent for _, intent in pairs]
    fields = [name for draft, intent in pairs for name in differences(draft, item.submission.send_at, intent)]
    if fields:
        return conflict(", ".join(dict.fromkeys(fields)), intents)
    return Answer(Result.CREATED if adds_channel else Result.ALREADY_THERE, intents=intents)


def _check(
    drafter: Drafter, item: Submission, known: Collection[str], types: Collection[str]
) -> Sound | Answer:
    to = item.to
    if types and item.type not in types:
        return refusal(Fault.TYPE_NOT_ALLOWED, f"This token is only for: {', '.join(types)}")
    if item.type not in known:
        return refusal(Fault.UNKNOWN_TYPE, f"The type must be one of: {', '.join(types or known)}")
    if to.id in (to.email, to.phone):
        return refusal(Fault.MALFORMED, "The recipient's id must not be their address, as ids appear in logs")
    recipient = Recipient(to.id, to.email, to.phone, to.name, to.locale, to.timezone, to.region)
    drafts = drafter.draft(
        Notice(item.type, event=item.event, to=recipient, context=item.context, send_at=item.send_at)
    )
    reachable = False
    for draft in drafts:
        if draft.state == State.PENDING:
            reachable = True
        elif draft.reason != Reason.NO_ADDRESS:
            return refusal(draft.reason, draft.note)
    if not reachable:
        channels = " or ".join(draft.channel for draft in drafts)
        return refusal(Reason.NO_ADDRESS, f"The recipient has no address for {channels}")
    return Sound(item, drafts)
