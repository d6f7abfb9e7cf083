from datetime import datetime


def prune(using: str, now: datetime) -> bool:
    return False
