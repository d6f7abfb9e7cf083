"""Running the set-based statements. Rows travel as one JSON value each way, whatever their number."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from typing import Any

import msgspec
from django.db import InterfaceError, OperationalError, connections
from django.db.transaction import atomic

DATABASE_DOWN = (InterfaceError, OperationalError)

# Queue tables swing between empty and huge faster than their statistics follow, so the planner is kept
# on the indexes. Plain index scans also mark dead entries, which spares the next scan. The timeouts stop
# a frozen worker from holding locks. SET LOCAL is safe behind PgBouncer.
_WORKER_SETTINGS = """
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_mergejoin = off;
    SET LOCAL enable_hashjoin = off; SET LOCAL jit = off;
    SET LOCAL lock_timeout = '5s'; SET LOCAL idle_in_transaction_session_timeout = '10s';
"""
_encode = msgspec.json.Encoder().encode


def as_json(value: object) -> str:
    return _encode(value).decode()


def fetch(using: str, statement: str, params: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    with connections[using].cursor() as cursor:
        cursor.execute(statement, params)
        while cursor.nextset():
            pass
        return cursor.fetchall() if cursor.description else []


def fetch_by_index(using: str, statement: str, params: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """Run a statement under the workers' settings: in one round trip, unless a transaction is open."""
    if connections[using].in_atomic_block:
        return fetch(using, statement, params)
    if _takes_single_statements(using):
        with transaction(using):
            return fetch(using, statement, params)
    return fetch(using, _WORKER_SETTINGS + statement, params)


def fetch_prepared(using: str, statement: str, params: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """`fetch_by_index` for the statements of every step, where planning would cost as much as the work."""
    # A plan that was made under some caller's settings must not be kept.
    if not connections[using].in_atomic_block and not _takes_single_statements(using):
        statement = "SET LOCAL plan_cache_mode = force_generic_plan;" + _prepare_and_execute(statement)
    return fetch_by_index(using, statement, params)


def planned_once(using: str, statement: str) -> str:
    """The statement in a form whose plan the server keeps for the life of its connection."""
    return statement if _takes_single_statements(using) else _prepare_and_execute(statement)


@cache
def _prepare_and_execute(statement: str) -> str:
    """The server is asked each time: a pooler may swap its connection, and the host may discard its plans."""
    names = list(dict.fromkeys(re.findall(r"%\((\w+)\)s", statement)))
    numbered = statement % {name: f"${number}" for number, name in enumerate(names, 1)}
    handle = f"notifications_{sha256(statement.encode()).hexdigest()[:16]}"
    arguments = ", ".join(f"%({name})s" for name in names)
    return f"""
        DO $do$ BEGIN IF NOT EXISTS (SELECT FROM pg_prepared_statement() WHERE name = '{handle}') THEN
            EXECUTE $sql$PREPARE {handle} AS {numbered.replace("%", "%%")}$sql$;
        END IF; END $do$;
        EXECUTE {handle}{arguments and f"({arguments})"}
    """


def _takes_single_statements(using: str) -> bool:
    return bool(connections[using].settings_dict["OPTIONS"].get("server_side_binding"))


@contextmanager
def transaction(using: str) -> Iterator[None]:
    """A transaction under the workers' settings. Inside the caller's own, its settings are left alone."""
    is_outermost = not connections[using].in_atomic_block
    with atomic(using):
        if is_outermost:
            with connections[using].cursor() as cursor:
                cursor.execute(_WORKER_SETTINGS)
        yield


@contextmanager
def housekeeping(using: str) -> Iterator[None]:
    """The only way past the triggers that protect the ledger. For retention and erasure."""
    with transaction(using):
        fetch(using, "SET LOCAL notifications.housekeeping = on", {})
        yield
        fetch(using, "SET LOCAL notifications.housekeeping = off", {})
