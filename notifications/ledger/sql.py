"""Running the set-based statements. Rows travel as one JSON value each way, whatever their number."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
from django.db import connections
from django.db.transaction import atomic

# Queue tables swing between empty and huge faster than their statistics follow, so the planner is kept
# on the indexes. Plain index scans also mark dead entries, which spares the next scan. The timeouts stop
# a frozen worker from holding locks. SET LOCAL is safe behind PgBouncer.
_WORKER_SETTINGS = """
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_mergejoin = off;
    SET LOCAL enable_hashjoin = off; SET LOCAL jit = off;
    SET LOCAL lock_timeout = '5s'; SET LOCAL idle_in_transaction_session_timeout = '10s';
"""
_prepared: WeakKeyDictionary[Any, dict[str, str] | None] = WeakKeyDictionary()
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
    connection = connections[using]
    if connection.in_atomic_block:
        return fetch(using, statement, params)
    if connection.settings_dict["OPTIONS"].get("server_side_binding"):  # which takes one statement at a time
        with transaction(using):
            return fetch(using, statement, params)
    return fetch(using, _WORKER_SETTINGS + statement, params)


def fetch_prepared(using: str, statement: str, params: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """`fetch_by_index` for the statements of every step, where planning would cost as much as the work."""
    connection = connections[using]
    if connection.in_atomic_block or (prepared := _prepared_on(using)) is None:
        return fetch_by_index(using, statement, params)
    if statement not in prepared:
        names = [name for name in params if f"%({name})s" in statement]
        numbered = statement % {name: f"${number}" for number, name in enumerate(names, 1)}
        handle, arguments = f"notifications_{len(prepared)}", ", ".join(f"%({name})s" for name in names)
        with connection.cursor() as cursor:
            cursor.execute(f"PREPARE {handle} AS {numbered}")
        prepared[statement] = f"SET LOCAL plan_cache_mode = force_generic_plan; EXECUTE {handle}({arguments})"
    return fetch_by_index(using, prepared[statement], params)


def _prepared_on(using: str) -> dict[str, str] | None:
    """What this connection has prepared, or None if it cannot rely on that."""
    connection = connections[using]
    connection.ensure_connection()
    if (raw := connection.connection) not in _prepared:
        # A pooler gives each transaction any server connection. It shows by announcing a made-up process id.
        is_direct = fetch(using, "SELECT pg_backend_pid()", {}) == [(raw.info.backend_pid,)]
        # With these options, psycopg may drop every prepared statement to tidy up its own.
        options = connection.settings_dict["OPTIONS"]
        is_plain = not options.keys() & {"pool", "prepare_threshold", "server_side_binding"}
        _prepared[raw] = {} if is_direct and is_plain else None
    return _prepared[raw]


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
