"""A type's declared variables, turned once into the functions that store and restore their values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from jinja2 import StrictUndefined, Undefined

from notifications.catalog import NotificationType
from notifications.messages import Attachment
from notifications.rendering import scalars
from notifications.rendering.scalars import ENTRY_SIZE, Freezing, Unfit, expected

MAX_DEPTH = 8
TRUSTED_LINKS = frozenset({"site_url", "unsubscribe_url"})


class Absent(StrictUndefined):
    """`None` inside a template: false in a test, and an error wherever it would become text."""

    __slots__ = ()
    __hash__ = Undefined.__hash__  # type: ignore[assignment]

    def __bool__(self) -> bool:  # type: ignore[override]
        return False

    def __eq__(self, other: object) -> bool:  # type: ignore[override]
        return other is None or isinstance(other, Absent)

    def __ne__(self, other: object) -> bool:  # type: ignore[override]
        return not self == other


def absent(name: str) -> Absent:
    return Absent(hint=f"{name!r} is None; test it with 'if', or give it a default")


class BadDeclaration(Exception):
    """A variable's declared type cannot be stored."""


@dataclass(frozen=True, slots=True)
class Variable:
    base: Any  # str, Decimal, list, dict and so on
    freeze: Callable[[Any, Freezing], Any]
    thaw: Callable[[Any], Any]
    optional: bool = False
    item: "Variable | None" = None  # of a list, or of a mapping with free keys
    fields: "Mapping[str, Variable]" = field(default_factory=dict)  # of a TypedDict

    @property
    def attaches(self) -> bool:
        return (self.item or self).base is Attachment


def _exactly(kind: type) -> Callable[[Any], Any]:
    def thaw(stored: Any) -> Any:
        if type(stored) is not kind:
            raise TypeError
        return stored

    return thaw


_SCALARS = {
    variable.base: variable
    for variable in (
        Variable(str, scalars.freeze_str, _exactly(str)),
        Variable(int, scalars.freeze_int, _exactly(int)),
        Variable(bool, scalars.freeze_bool, _exactly(bool)),
        Variable(float, scalars.freeze_float, float),
        Variable(Decimal, scalars.freeze_decimal, Decimal),
        Variable(date, scalars.freeze_date, date.fromisoformat),
        Variable(datetime, scalars.freeze_datetime, datetime.fromisoformat),
        Variable(Attachment, scalars.freeze_attachment, scalars.thaw_attachment),
    )
}


@lru_cache(maxsize=1024)
def variables_of(kind: NotificationType) -> Mapping[str, Variable]:
    for name in kind.variables:
        if not isinstance(name, str) or not name.isidentifier() or name[0] == "_" or name in TRUSTED_LINKS:
            raise BadDeclaration(f"{name!r} cannot be the name of a variable")
    return {name: _variable(name, annotation, 0) for name, annotation in kind.variables.items()}


def _variable(name: str, annotation: Any, depth: int) -> Variable:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if depth > MAX_DEPTH:
        raise BadDeclaration(f"{name.partition('.')[0]!r} is declared more than {MAX_DEPTH} levels deep")
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        return _optional(name, _variable(name, arguments[arguments[0] is NoneType], depth))
    if origin is list and arguments:
        nested = _list(_variable(name, arguments[0], depth + 1))
    elif origin is dict and arguments[:1] == (str,):
        nested = _mapping(_variable(name, arguments[-1], depth + 1))
    elif isinstance(annotation, dict) or hasattr(annotation, "__optional_keys__"):
        nested = _record(_fields(name, annotation, depth + 1))
    elif isinstance(annotation, type) and annotation in _SCALARS:
        return _SCALARS[annotation]
    else:
        raise BadDeclaration(
            f"{name!r} is declared as {annotation!r}; use str, int, bool, float, Decimal, date, datetime, "
            "Attachment, X | None, list[X], dict[str, X] or a TypedDict"
        )
    if any(part.attaches for part in nested.fields.values()) or (
        nested.attaches and (depth or nested.base is not list)
    ):
        raise BadDeclaration(
            f"{name!r} nests an Attachment; declare Attachment or list[Attachment] at the top"
        )
    return nested


def _fields(name: str, annotation: Any, depth: int) -> dict[str, Variable]:
    try:
        hints = annotation if isinstance(annotation, dict) else get_type_hints(annotation)
    except NameError as error:
        raise BadDeclaration(f"{name!r} has an annotation that cannot be resolved: {error}") from None
    fields = {key: _variable(f"{name}.{key}", hint, depth) for key, hint in hints.items()}
    for key in getattr(annotation, "__optional_keys__", ()):
        fields[key] = _optional(f"{name}.{key}", fields[key])
    return fields


def _optional(name: str, inner: Variable) -> Variable:
    nothing = absent(name)
    return replace(
        inner,
        optional=True,
        freeze=lambda value, freezing: None if value is None else inner.freeze(value, freezing),
        thaw=lambda stored: nothing if stored is None else inner.thaw(stored),
    )


def _freeze_entry(step: str, variable: Variable, value: Any, freezing: Freezing) -> Any:
    freezing.spend(ENTRY_SIZE)
    try:
        return variable.freeze(value, freezing)
    except Unfit as unfit:
        unfit.path = step + unfit.path
        raise


def _list(item: Variable) -> Variable:
    def freeze(value: Any, freezing: Freezing) -> list[Any]:
        if not isinstance(value, list | tuple):
            raise expected("a list", value)
        return [_freeze_entry(f"[{at}]", item, entry, freezing) for at, entry in enumerate(value)]

    as_list = _exactly(list)
    return Variable(list, freeze, lambda stored: [item.thaw(entry) for entry in as_list(stored)], item=item)


def _mapping(item: Variable) -> Variable:
    def freeze(value: Any, freezing: Freezing) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise expected("a mapping", value)
        # These keys are data, so a fault does not name them.
        return {
            _freeze_entry("[key]", _SCALARS[str], key, freezing): _freeze_entry(
                "[...]", item, entry, freezing
            )
            for key, entry in value.items()
        }

    # Sorted, as PostgreSQL does not keep the order of keys.
    return Variable(
        dict, freeze, lambda stored: {key: item.thaw(stored[key]) for key in sorted(stored)}, item=item
    )


def _record(fields: Mapping[str, Variable]) -> Variable:
    def freeze(value: Any, freezing: Freezing) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise expected("a mapping", value)
        return {key: _freeze_entry(f".{key}", part, value.get(key), freezing) for key, part in fields.items()}

    return Variable(dict, freeze, lambda stored: thaw_fields(fields, stored), fields=fields)


def thaw_fields(fields: Mapping[str, Variable], stored: Mapping[str, Any]) -> dict[str, Any]:
    """A key that was declared after the intent was stored stays undefined: its version has no use for it."""
    values = {}
    for key, variable in fields.items():
        try:
            if key in stored or variable.optional:
                values[key] = variable.thaw(stored.get(key))
        except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError):
            raise Unfit(f"{key!r} was stored as another type than is now declared") from None
    return values
