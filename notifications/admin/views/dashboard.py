"""The dashboard."""

from datetime import timedelta

from django.http import HttpResponse
from django.utils import timezone

from notifications.admin.charts import objective_chart, volume_chart
from notifications.admin.visits import Visit
from notifications.reports.dashboard import dashboard_of
from notifications.reports.objective import TARGET

SPANS = {"1": "1 hour", "6": "6 hours", "24": "24 hours"}
RELOAD_AFTER = 15  # seconds


def dashboard(visit: Visit) -> HttpResponse:
    hours = asked if (asked := visit.request.GET.get("hours", "")) in SPANS else "6"
    report = dashboard_of(visit.using, timezone.now(), timedelta(hours=int(hours)))
    response = visit.render(
        "dashboard",
        f"Dashboard: {visit.region}" if visit.regions else "Dashboard",
        report=report,
        channels=[
            (each, objective_chart(each.series), volume_chart(each.series)) for each in report.channels
        ],
        totals={
            "review": sum(each.states.get("review", 0) for each in report.channels),
            "send_age": max(
                wait.age for each in report.channels for wait in each.waits if wait.queue == "send"
            ),
            "poll_age": max(each.poll_age for each in report.channels),
        },
        candidates=[rollout for rollout in report.rollouts if rollout.candidate_version],
        target=TARGET,
        spans=SPANS,
        hours=hours,
    )
    response["Refresh"] = str(RELOAD_AFTER)
    return response
