from datetime import datetime


def park_held(using: str, now: datetime) -> bool:
    return False
