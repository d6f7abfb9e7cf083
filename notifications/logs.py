"""Log events: a stable name and ids, never an address or message text."""

import logging

logger = logging.getLogger("notifications")


class Defect(Exception):
    """Stands in for an error whose own text may quote a row, an address or a template's data."""


def log_event(level: int, name: str, /, exc_info: Exception | None = None, **ids: object) -> None:
    if logger.isEnabledFor(level):
        pairs = " ".join(f"{key}={value}" for key, value in ids.items() if value not in ("", None))
        logger.log(level, f"{name} %s", pairs, exc_info=exc_info, extra={"event": name, "ids": ids})


def log_defect(name: str, error: BaseException, /, **ids: object) -> None:
    """Report where an unexpected error happened and what kind it was, without its text."""
    kind = f"{type(error).__module__}.{type(error).__qualname__}"
    log_event(logging.ERROR, name, exc_info=Defect(kind).with_traceback(error.__traceback__), **ids)
