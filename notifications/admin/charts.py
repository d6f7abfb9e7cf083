"""Column charts, laid out in percentages so that the SVG fits any width and needs no script or style."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from django.utils import timezone

from notifications.reports.objective import Period

LABELS = 6
FILL = 0.8  # of its slot, that a column covers

Stack = list[tuple[str, float]]  # tone and value, from the bottom up


class Box(NamedTuple):
    tone: str
    x: str
    y: str
    width: str
    height: str
    title: str


class Chart(NamedTuple):
    boxes: list[Box]
    levels: list[tuple[str, str]]  # y, label
    times: list[tuple[str, str]]  # x, label


def percent(share: float | None) -> str:
    """Rounded down, so that a miss never reads as 100%."""
    return "n/a" if share is None else f"{math.floor(round(share * 1000, 6)) / 10:g}%"


def objective_chart(series: Sequence[Period]) -> Chart:
    def stack(period: Period) -> Stack:
        return [] if period.share is None else [("good", period.share), ("bad", 1 - period.share)]

    return _chart(series, stack, 1, percent)


def volume_chart(series: Sequence[Period]) -> Chart:
    def stack(period: Period) -> Stack:
        return [
            ("busy", period.on_time),
            ("quiet", period.excused),
            ("warn", period.late),
            ("bad", period.abandoned),
        ]

    highest = max(2, *(period.submitted + period.abandoned for period in series))
    step = 2 * 10 ** max(0, math.floor(math.log10(highest / 4)))  # even, so that the middle level is whole
    return _chart(series, stack, math.ceil(highest / step) * step, lambda level: f"{level:,.0f}")


def _chart(
    series: Sequence[Period], stack: Callable[[Period], Stack], top: float, label: Callable[[float], str]
) -> Chart:
    slot, boxes = 1 / len(series), []
    for index, period in enumerate(series):
        x, y = (index + (1 - FILL) / 2) * slot, 1.0
        for tone, value in stack(period):
            if value > 0:
                y -= value / top
                width, height = f"{slot * FILL:.2%}", f"{value / top:.2%}"
                boxes.append(Box(tone, f"{x:.2%}", f"{y:.2%}", width, height, _title(period)))
    every = max(1, len(series) // LABELS)
    return Chart(
        boxes,
        [(f"{1 - part:.0%}", label(top * part)) for part in (0, 0.5, 1)],
        [(f"{(at + 0.5) * slot:.2%}", _time(series[at])) for at in range(0, len(series), every)],
    )


def _time(period: Period) -> str:
    return f"{timezone.localtime(period.start):%H:%M}"


def _title(period: Period) -> str:
    return (
        f"{_time(period)}: {period.on_time:,} on time, {period.late:,} late, {period.excused:,} quiet hours, "
        f"{period.abandoned:,} given up, {period.overdue:,} overdue"
    )
