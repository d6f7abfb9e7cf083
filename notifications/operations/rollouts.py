from datetime import datetime


def halt_failing(using: str, now: datetime) -> bool:
    return False
