"""Freezing a caller's context into the JSON that an intent stores."""

import json
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from notifications.catalog import NotificationType
from notifications.messages import Attachment
from notifications.notification_types import WRITTEN_TYPES
from notifications.rendering.scalars import MAX_SIZE, Freezing, Unfit, expected
from notifications.rendering.variables import BadDeclaration, Variable, variables_of

# Names a dropped value that no template would miss, so that a replay cannot quietly send without it.
DROPPED = "_dropped"

_MAX_FAULTS = 3
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def freeze_context(kind: NotificationType, context: object, locale: str) -> tuple[dict[str, Any], str]:
    """The declared variables that fit, as JSON, and a fault naming those that do not. Never raises."""
    if kind.name in WRITTEN_TYPES:
        return {}, f"{kind.name} is built in, and takes only messages that are already written"
    try:
        variables = variables_of(kind)
    except BadDeclaration as error:
        return {}, str(error)
    if context is None:
        context = {}
    if not isinstance(context, (dict, Mapping)):
        return {}, f"the context {expected('a mapping', context)}"
    frozen: dict[str, Any] = {}
    faults = []
    freezing = Freezing(locale)
    for name, variable in variables.items():
        room = freezing.room
        try:
            if name in context or variable.optional:
                frozen[name] = variable.freeze(context.get(name), freezing)
                continue
            faults.append(f"{name!r} is missing")
        except Unfit as unfit:
            faults.append(f"{name + unfit.path!r} {unfit}")
        except Exception as error:  # the caller's own objects ran, and checkout must not fail for them
            faults.append(f"{name!r} could not be read ({type(error).__name__})")
        freezing.room = room  # what is dropped takes none
        if variable.optional or variable.attaches:
            frozen.setdefault(DROPPED, name)
    if len(faults) > _MAX_FAULTS:
        faults[_MAX_FAULTS:] = [f"and {len(faults) - _MAX_FAULTS} more"]
    return frozen, "; ".join(faults)


def from_cells(kind: NotificationType, row: Mapping[str, str]) -> dict[str, Any]:
    """A CSV row as a context. A cell that cannot be read stays text, for `freeze_context` to name."""
    try:
        variables = variables_of(kind)
    except BadDeclaration:
        return {}
    return {
        name: _from_cell(variable, cell)
        for name, variable in variables.items()
        if (cell := (row.get(name) or "").strip())
    }


def _from_cell(variable: Variable, cell: str) -> Any:
    if variable.base is bool:
        return _TRUTH.get(cell.lower(), cell)
    with suppress(Unfit, ValueError, ArithmeticError, RecursionError):
        if variable.base is float:
            return float(cell)
        if variable.base not in (list, dict, Attachment):
            return variable.thaw(variable.freeze(cell, Freezing("")))
        if len(cell) <= MAX_SIZE:
            return json.loads(cell, parse_float=Decimal)
    return cell
