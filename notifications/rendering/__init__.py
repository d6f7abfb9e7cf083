"""From a type's variables and template files to an `Email` or `Sms`. Nothing here touches the database."""

from notifications.rendering.compose import Inputs, render
from notifications.rendering.context import freeze_context, from_cells
from notifications.rendering.locales import normalise_locale, normalise_timezone
from notifications.rendering.sms import SmsSize, measure_sms
from notifications.rendering.versions import template_hashes

__all__ = [
    "Inputs",
    "SmsSize",
    "freeze_context",
    "from_cells",
    "measure_sms",
    "normalise_locale",
    "normalise_timezone",
    "render",
    "template_hashes",
]
