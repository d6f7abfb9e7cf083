"""System checks."""

from typing import Any

from django.core.checks import CheckMessage, Error, register
from pydantic import ValidationError

from notifications.conf import settings


@register("notifications")
def check_settings(**_: Any) -> list[CheckMessage]:
    try:
        settings()
    except ValidationError as error:
        return [Error(str(error), id="notifications.E001")]
    return []
