"""Is it only this one? Intents of the same channel, template version, reason and submission window."""

from datetime import datetime, timedelta

from django.db.models.functions import Coalesce

from notifications.models import Intent
from notifications.reports.breakdowns import Breakdown, shares_of

WINDOW = timedelta(minutes=15)  # either side
REACH = 25_000  # ids either side: no index holds the submission time, as it would slow every send


def submission_window(intent: Intent) -> tuple[datetime, datetime]:
    """Around its latest attempt, or if it has none, around the time it could first be sent."""
    moment = intent.opened_at or intent.starts_at
    return moment - WINDOW, moment + WINDOW


def peers_of(intent: Intent) -> Breakdown:
    """The intent itself is among them."""
    intents = Intent.objects.using(intent._state.db).annotate(moment=Coalesce("opened_at", "starts_at"))
    start, end = submission_window(intent)
    first, last = intent.pk - REACH, intent.pk + REACH
    members = intents.filter(
        pk__gte=first,
        pk__lte=last,
        moment__range=(start, end),
        channel=intent.channel,
        type=intent.type,
        version=intent.version,
        reason=intent.reason,
    )
    beyond = (intents.filter(pk__lt=first).order_by("-pk"), intents.filter(pk__gt=last).order_by("pk"))
    moments = [rows.values_list("moment", flat=True).first() for rows in beyond]
    return Breakdown(
        members, shares_of(members), complete=not any(at and start <= at <= end for at in moments)
    )
