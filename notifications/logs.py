"""Log events: a stable name and ids, never an address or message text."""

import json
import logging
import re
from traceback import StackSummary, extract_tb
from typing import NamedTuple

logger = logging.getLogger("notifications")

# Each starts only at the start of a word, which keeps the search linear.
_ADDRESS = re.compile(
    r"(?<![\w.+%'-])[\w.+%'-]+(?:@|%40)[\w.-]+\.[^\W\d][\w-]+|(?:\+|%2B)\d[\d ()-]{5,18}\d", re.IGNORECASE
)
_PLAIN = re.compile(r"[\w.:/@<>+-]+", re.ASCII)


class Defect(NamedTuple):
    """An error without its text or its frames' variables, either of which may quote a row or a message."""

    kind: str
    stack: StackSummary

    @classmethod
    def of(cls, error: BaseException) -> "Defect":
        return cls(f"{type(error).__module__}.{type(error).__qualname__}", extract_tb(error.__traceback__))

    def __str__(self) -> str:
        return f"Traceback (most recent call last):\n{''.join(self.stack.format())}{self.kind}"


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("[address]", text) if "@" in text or "+" in text or "%" in text else text


def log_event(level: int, name: str, /, exc_info: BaseException | None = None, **ids: object) -> None:
    if not logger.isEnabledFor(level):
        return
    fields = {key: _field(key, value) for key, value in ids.items() if value not in ("", None)}
    pairs = " ".join(f"{key}={_quoted(str(value))}" for key, value in fields.items())
    defect = Defect.of(exc_info) if exc_info else None
    path, line, function, _ = logger.findCaller(stacklevel=2)
    extra = {"event": name, "ids": fields, "defect": defect}
    record = logger.makeRecord(logger.name, level, path, line, f"{name} %s", (pairs,), None, function, extra)
    record.exc_text = str(defect) if defect else None  # formatters print it, and no handler gets live frames
    logger.handle(record)


def log_defect(name: str, error: BaseException, /, **ids: object) -> None:
    """Report where an unexpected error happened and what kind it was, without its text."""
    log_event(logging.ERROR, name, exc_info=error, **ids)


def _field(key: str, value: object) -> int | float | str:
    if isinstance(value, int | float):
        return value
    # A caller may build an event key from an address. A provider's id is often a Message-ID, which is none.
    return str(value) if key == "provider_id" else without_addresses(str(value))


def _quoted(text: str) -> str:
    """So that a value from outside can start neither another pair nor another line."""
    return text if _PLAIN.fullmatch(text) else json.dumps(text)
