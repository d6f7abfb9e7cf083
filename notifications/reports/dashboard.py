"""Everything on one region's dashboard, from the tallies and the fronts of indexes."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from notifications.conf import settings
from notifications.ledger.holds import unreleased
from notifications.models import Hold
from notifications.reports.accounts import Account, accounts_of
from notifications.reports.diagnosis import Diagnosis, diagnose
from notifications.reports.objective import Period, added, lately, periods_by_channel
from notifications.reports.rollouts import RolloutReport, rollout_reports
from notifications.reports.status import Heartbeats, heartbeats_of, silent_among, states_of
from notifications.reports.waiting import Wait, waits
from notifications.states import Queue

SPAN = timedelta(hours=6)


@dataclass(frozen=True)
class ChannelReport:
    channel: str
    lately: Period
    series: list[Period]
    states: dict[str, int]
    waits: list[Wait]
    providers: list[Account]

    @property
    def poll_age(self) -> float:
        return max(wait.age for wait in self.waits if wait.queue == Queue.POLL)


@dataclass(frozen=True)
class Dashboard:
    region: str
    at: datetime
    diagnosis: Diagnosis
    lately: Period  # of all channels
    channels: list[ChannelReport]
    heartbeats: Heartbeats
    holds: list[Hold]
    rollouts: list[RolloutReport]

    @property
    def silent(self) -> list[str]:
        return silent_among(self.heartbeats)


def dashboard_of(using: str, now: datetime, span: timedelta = SPAN) -> Dashboard:
    region = settings().region_of(using)
    heartbeats, accounts, waiting = heartbeats_of(using, now), accounts_of(using, now), waits(using, now)
    channels = [
        ChannelReport(
            channel,
            lately(series),
            series,
            states_of(using, channel=channel),
            [wait for wait in waiting if wait.channel == channel],
            [account for account in accounts if account.channel == channel],
        )
        for channel, series in periods_by_channel(using, now, span).items()
    ]
    overall = added((report.lately for report in channels), channels[0].lately.start)
    return Dashboard(
        region,
        now,
        diagnose(region, heartbeats, accounts, waiting, overall),
        overall,
        channels,
        heartbeats,
        list(unreleased(using)),
        rollout_reports(using),
    )
