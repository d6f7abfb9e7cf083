"""Contexts for checks and previews: the type's own samples, and some generated from its variables."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

from notifications.catalog import NotificationType
from notifications.messages import Attachment
from notifications.rendering.context import freeze_context
from notifications.rendering.variables import Variable, variables_of

MOMENT = datetime(2026, 9, 30, 17, tzinfo=UTC)
# Each has a letter outside GSM-7, which more than halves the room in an SMS.
LONG_NAME = "María-Józefina O'Shaughnessy-Wiśniewska de la Cruz y Fernández & Söhne"
LONG_TITLE = (
    'Hand-thrown 12" stoneware serving bowl from Łódź <limited edition>, speckled sea-green glaze, '
    "dishwasher & microwave safe, gift wrap included"
)
_PROSE = re.compile("title|subject|description|address|note|message|comment|reason")
_TYPICAL: dict[Any, Any] = {
    int: 1,
    bool: True,
    float: 1.5,
    Decimal: Decimal("49.00"),
    date: MOMENT.date(),
    datetime: MOMENT,
    Attachment: Attachment("sample.txt", b"Sample", "text/plain"),
}


def sample_contexts(kind: NotificationType) -> dict[str, Mapping[str, Any]]:
    """By label, the most typical first."""
    variables = variables_of(kind)
    own = {f"sample {number}": sample for number, sample in enumerate(kind.samples, 1)}
    first, _ = freeze_context(kind, kind.samples[0] if kind.samples else None, "")
    typical = {name: _typical(name, variable, first.get(name)) for name, variable in variables.items()}
    longest = {name: _longest(name, variable, typical[name]) for name, variable in variables.items()}
    if kind.sms_shorten and variables[kind.sms_shorten].base is str:
        longest[kind.sms_shorten] = LONG_TITLE
    sparse = {name: _sparse(variable, typical[name]) for name, variable in variables.items()}
    return {**own, "typical": typical, "longest": longest, "sparse": sparse}


def _typical(name: str, variable: Variable, given: Any) -> Any:
    if given is not None:
        return given
    if variable.item:
        entry = _typical(name, variable.item, None)
        return [entry] if variable.base is list else {"sample": entry}
    if variable.base is dict:
        return {key: _typical(key, part, None) for key, part in variable.fields.items()}
    if variable.base is str:
        return "EUR" if "currency" in name else "Sample"
    return _TYPICAL[variable.base]


def _longest(name: str, variable: Variable, typical: Any) -> Any:
    if variable.item and variable.base is list and not variable.attaches:
        return [_longest(name, variable.item, entry) for entry in typical[:1]] * 3
    if variable.fields:
        return {
            key: _longest(key, part, _typical(key, part, typical.get(key)))
            for key, part in variable.fields.items()
        }
    if variable.base is str and name.endswith("name"):
        return LONG_NAME
    if variable.base is str and _PROSE.search(name):
        return LONG_TITLE
    if variable.base is int and re.search("count|quantity", name):
        return 125
    return Decimal("1234567.89") if variable.base is Decimal else typical


def _sparse(variable: Variable, typical: Any) -> Any:
    """Without whatever may be left out, and with every flag off."""
    if variable.optional:
        return None
    if variable.item and variable.base is list:
        return [_sparse(variable.item, entry) for entry in typical]
    if variable.fields:
        return {key: _sparse(part, typical.get(key)) for key, part in variable.fields.items()}
    return False if variable.base is bool else typical
