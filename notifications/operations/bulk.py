from datetime import datetime


def advance_bulk_actions(using: str, now: datetime) -> bool:
    return False
