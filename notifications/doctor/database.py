"""PostgreSQL: migrations, connections, and transactions that hold back vacuum."""

from django.db import connections
from django.db.migrations.executor import MigrationExecutor

from notifications.chores import CHORES
from notifications.conf import settings
from notifications.domain.findings import Finding, Level
from notifications.ledger.sql import fetch

LONG_TRANSACTION = 300.0  # seconds
CROWDED = 0.8  # of the connections that the server allows
MAINTENANCE_THREADS = len(CHORES) + 1  # and one for follow-ups

_CONNECTIONS = """
    SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
            - coalesce(current_setting('reserved_connections', true)::int, 0),
        (SELECT count(*) FROM pg_stat_activity WHERE datid IS NOT NULL AND usesysid IS NOT NULL)
"""
_OLDEST_TRANSACTION = """
    SELECT pid, extract(epoch FROM clock_timestamp() - xact_start)::float8 FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'
        AND (backend_xid IS NOT NULL OR backend_xmin IS NOT NULL) AND xact_start IS NOT NULL
    ORDER BY xact_start LIMIT 1
"""


def check_migrations(using: str) -> Finding:
    executor = MigrationExecutor(connections[using])
    if plan := executor.migration_plan(executor.loader.graph.leaf_nodes("notifications")):
        found = f"Not applied: {', '.join(migration.name for migration, _ in plan)}."
        return Finding("migrations", Level.PROBLEM, found, f"Run `manage.py migrate --database {using}`.")
    return Finding("migrations", Level.OK, "All are applied.")


def connections_per_host() -> int:
    """One for each working thread: the relay, the senders, retry, poll and maintenance."""
    return 1 + settings().send_workers + 2 + MAINTENANCE_THREADS


def check_connections(using: str, hosts: int) -> Finding:
    [(allowed, in_use)] = fetch(using, _CONNECTIONS, {})
    ours = connections_per_host() * hosts
    found = (
        f"Workers need {connections_per_host()} on each host, {ours} in all. "
        f"max_connections leaves {allowed}, and {in_use} are open now."
    )
    fix = "Raise max_connections, put PgBouncer in front, or lower SEND_WORKERS."
    if ours > allowed:
        return Finding("connections", Level.PROBLEM, found, fix)
    if max(ours, in_use) > allowed * CROWDED:
        return Finding("connections", Level.WARNING, found, fix)
    return Finding("connections", Level.OK, found)


def check_transactions(using: str) -> Finding:
    for pid, age in fetch(using, _OLDEST_TRANSACTION, {}):
        if age > LONG_TRANSACTION:
            found = f"Backend {pid} has had a transaction open for {age:,.0f} s, which slows every queue."
            fix = "End it so that vacuum can work, and set idle_in_transaction_session_timeout."
            return Finding("transactions", Level.WARNING, found, fix)
    return Finding("transactions", Level.OK, "None that this database user can see has been open for long.")
