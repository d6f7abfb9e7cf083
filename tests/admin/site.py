"""Addresses of the admin's pages, and a ledger that gives each something to show."""

import re
from html import unescape
from urllib.parse import urlencode

from django.urls import reverse
from django.utils import timezone
from django.utils.html import strip_tags

from notifications.api import Notice, notify_many
from notifications.ledger.audit import Staff
from notifications.models import Hold, Intent, Observation
from notifications.operations import bulk, pausing, suppressions
from tests.shop import ORDER, seller


def url(page, *args, **query):
    return reverse(f"admin:notifications_{page}", args=args) + (f"?{urlencode(query)}" if query else "")


def text_of(response):
    return " ".join(unescape(strip_tags(response.text)).split())


def link(response, label):
    return unescape(re.search(rf'href="([^"]*)"[^>]*>{re.escape(label)}', response.text)[1])


def observe(intent, detail, **fields):
    Observation.objects.using(intent._state.db).create(
        **{"source": "bounce", "outcome": "bounced", "key": detail[:50], **fields},
        intent_id=intent.pk,
        attempt=0,
        submission=0,
        detail=detail,
        classifier_version=1,
        observed_at=timezone.now(),
    )


def fill(numbers, words="Harbour at dusk", batch="import-814", using="default"):
    """For each number: an order, a hold, a bulk action and a suppression, with `words` wherever text goes."""
    staff = Staff(words, words)
    for number in numbers:
        to, context = seller(email="ann@example.com", name=words), ORDER | {"listing_title": words}
        notice = Notice("new_order", event=f"order:{number}", to=to, context=context)
        notify_many([notice], batch=batch, using=using)
        first = Intent.objects.using(using).filter(channel="email").earliest("pk")
        observe(first, words, key=str(number), status=words, provider_id=words)
        suppressions.add_suppression(using, staff, f"gone{number}@example.com")
        hold = pausing.pause(using, staff, queue="retry")
        pausing.resume(using, staff, hold.pk)
        selection = bulk.Selection(batch=batch, ids=(first.pk,))
        bulk.advance(using, bulk.start(using, staff, "quarantine", selection).pk)
    pausing.pause(using, staff, batch=batch)


def arguments_of(page, model):
    if "<int:pk>" in page.route:
        return [model.objects.earliest("pk").pk if model is not Hold else Hold.objects.latest("pk").pk]
    return ["new_order", "start"][: page.route.count("<")]
