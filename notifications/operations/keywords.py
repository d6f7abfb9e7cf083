"""Acting on STOP, START and HELP. Providers send the replies themselves."""

import logging

from django.utils import timezone

from notifications.addresses import normalise_phone
from notifications.evidence import InboundText
from notifications.exceptions import InvalidAddress
from notifications.ledger import keywords, suppressions
from notifications.ledger.sql import transaction
from notifications.ledger.suppressions import RECIPIENT, NewSuppression
from notifications.logs import log_event
from notifications.policy.keywords import Request, request_in
from notifications.states import RECIPIENTS_CHOICE, Channel, SuppressionReason
from notifications.text import one_line

LONGEST_ID = 200


def handle_inbound(using: str, provider_name: str, text: InboundText) -> None:
    if (request := request_in(text.text)) is None:
        return
    provider_id, now = one_line(text.provider_id, LONGEST_ID), timezone.now()
    try:
        number = normalise_phone(text.origin)
    except InvalidAddress:
        log_event(logging.WARNING, "keyword.no_number", provider=provider_name, provider_id=provider_id)
        return
    with transaction(using):
        if provider_id and not keywords.claim(using, provider_name, provider_id, now):
            return
        evidence = f"{request.name} to {one_line(text.our_number, LONGEST_ID)} through {provider_name}"
        if request is Request.STOP:
            stop = NewSuppression(Channel.SMS, number, SuppressionReason.STOP, evidence, now)
            suppressions.suppress(using, [stop], actor=RECIPIENT, now=now)
        elif request is Request.START:
            theirs = suppressions.in_force_for(using, number, now).filter(reason__in=RECIPIENTS_CHOICE)
            suppressions.lift(theirs, actor=RECIPIENT, reason=evidence, now=now)
    log_event(logging.INFO, f"keyword.{request}", provider=provider_name, provider_id=provider_id)
