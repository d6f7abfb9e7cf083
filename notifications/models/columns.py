"""Column and constraint shapes that the ledger's tables share."""

from collections.abc import Iterable
from typing import Any

from django.db import models


def code(**options: Any) -> "models.TextField[str, str]":
    """An identifier. Byte order compares several times faster than a language's, in every index."""
    return models.TextField(db_collation="C", default="", blank=True, **options)


def one_of(table: str, column: str, values: Iterable[str]) -> models.CheckConstraint:
    known = models.Q(**{f"{column}__in": sorted(map(str, values))})
    return models.CheckConstraint(name=f"notifications_{table}_{column}", condition=known)


# Linked rows are written by one statement and triggers forbid deleting them, so a foreign key
# would only add a lookup and a row lock to every insert.
UNCHECKED: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False, "db_index": False}
