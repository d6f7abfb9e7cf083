"""What subcommands print: JSON, other people's text, and progress."""

import json
import time

from django.core.management.base import OutputWrapper
from django.core.serializers.json import DjangoJSONEncoder

from notifications.files.reader import Progress
from notifications.text import one_line

LONGEST_LINE = 2000
PROGRESS_EVERY = 2.0  # seconds


def write_json(out: OutputWrapper, value: object) -> None:
    out.write(json.dumps(value, indent=2, cls=DjangoJSONEncoder))


def inert(text: str) -> str:
    """Replies, reports and DNS records are other people's text, and must not steer the terminal."""
    return one_line(text, LONGEST_LINE)


class ProgressTimer:
    def __init__(self) -> None:
        self._shown_at = time.monotonic()

    def is_due(self) -> bool:
        if time.monotonic() - self._shown_at < PROGRESS_EVERY:
            return False
        self._shown_at = time.monotonic()
        return True


def reading_progress(out: OutputWrapper) -> Progress:
    timer = ProgressTimer()

    def show(done: int, total: int | None) -> None:
        if timer.is_due():
            out.write(f"Read {done / 1e6:,.1f} MB" + (f" ({done / total:.0%})" if total else ""))
            out.flush()

    return show
