from datetime import datetime


def trip_stalled(using: str, now: datetime) -> bool:
    return False
