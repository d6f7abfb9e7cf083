"""Reading every region, when one of them may be down."""

import logging
import time
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from notifications.conf import settings
from notifications.ledger.sql import DATABASE_DOWN
from notifications.logs import log_event

Found = TypeVar("Found")

# A silent database costs a connection timeout, which every page of the other regions would pay.
RETRY_AFTER = 15.0

_failed_at: dict[str, float] = {}


class Readings(NamedTuple, Generic[Found]):
    found: dict[str, Found]  # by region
    unreachable: list[str]


def read_regions(read: Callable[[str], Found]) -> Readings[Found]:
    """Call `read` with each region's database alias."""
    found, regions = {}, settings().regions
    for name, region in regions.items():
        if len(regions) == 1 or time.monotonic() >= _failed_at.get(name, -RETRY_AFTER) + RETRY_AFTER:
            try:
                found[name] = read(region.database)
            except DATABASE_DOWN:
                note_failure(name)
    return Readings(found, [name for name in regions if name not in found])


def note_failure(region: str) -> None:
    _failed_at[region] = time.monotonic()
    log_event(logging.WARNING, "database.unavailable", region=region)
