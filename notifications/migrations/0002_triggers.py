"""What the database itself enforces and counts, whoever is writing."""

from django.db import migrations

PROTECT = """
CREATE FUNCTION notifications_protect() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'notifications_digestkey'
        OR current_setting('notifications.housekeeping', true) IS DISTINCT FROM 'on' THEN
        RAISE integrity_constraint_violation USING MESSAGE = format(
            '%s on %s is refused: only retention and erasure may rewrite the ledger', TG_OP, TG_TABLE_NAME);
    END IF;
    RETURN NULL;
END $$
"""
PROTECTED = {
    "digestkey": "UPDATE OR DELETE",
    "event": "UPDATE OR DELETE",
    "frozeninputs": "UPDATE OR DELETE",
    "intent": "UPDATE OF id, type, version, channel, urgent, domain, starts_at, submit_by OR DELETE",
    "attempt": "UPDATE OR DELETE",
    "observation": "UPDATE OR DELETE",
    "auditentry": "UPDATE OR DELETE",
    "suppression": "UPDATE OF channel, address, address_digest, reason, evidence, created_at OR DELETE",
    "consent": "UPDATE OF recipient_id, channel, address_digest, purpose, source, given_at OR DELETE",
}


def counted(rows: str, sign: int, pruned: str = "false") -> str:
    return f"""
        SELECT channel, type, version, domain, state, reason,
            coalesce(1 + width_bucket(date_part('epoch', submitted_at - starts_at),
                '{{0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800}}'::float8[]), 0) AS latency,
            coalesce(submitted_at <= submit_by, false) AS on_time, {pruned} AS pruned,
            {sign} AS sign, attempts
        FROM {rows}"""


def append_deltas(*changes: str) -> str:
    return f"""
        INSERT INTO notifications_tallydelta (
            at, channel, type, version, domain, state, reason, latency, on_time, pruned,
            intents, attempted, attempts)
        SELECT statement_timestamp(), channel, type, version, domain, state, reason, latency, on_time, pruned,
            sum(sign), sum(sign * (attempts > 0)::int), sum(sign * attempts)
        FROM ({" UNION ALL ".join(changes)}) AS changes
        GROUP BY channel, type, version, domain, state, reason, latency, on_time, pruned
        HAVING sum(sign) <> 0 OR sum(sign * attempts) <> 0 OR sum(sign * (attempts > 0)::int) <> 0"""


COUNT = f"""
CREATE FUNCTION notifications_count() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN {append_deltas(counted("new_rows", 1))};
    ELSIF TG_OP = 'UPDATE' THEN {append_deltas(counted("old_rows", -1), counted("new_rows", 1))};
    ELSE {append_deltas(counted("old_rows", -1), counted("old_rows", 1, pruned="true"))};
    END IF;
    RETURN NULL;
END $$
"""
COUNTED = {
    "insert": "NEW TABLE AS new_rows",
    "update": "OLD TABLE AS old_rows NEW TABLE AS new_rows",
    "delete": "OLD TABLE AS old_rows",
}

# By default vacuum waits for a fifth of the table to be dead, which in a large ledger is hours of claims
# walking past dead rows.
VACUUM_AFTER = {"intent": 100_000, "tallydelta": 2000, "receipt": 10_000}


class Migration(migrations.Migration):
    dependencies = [("notifications", "0001_initial")]

    operations = [
        migrations.RunSQL(
            [
                PROTECT,
                *(
                    f"CREATE TRIGGER protect BEFORE {events} ON notifications_{table} "
                    "FOR EACH STATEMENT EXECUTE FUNCTION notifications_protect()"
                    for table, events in PROTECTED.items()
                ),
            ],
            "DROP FUNCTION notifications_protect CASCADE",
        ),
        migrations.RunSQL(
            [
                COUNT,
                *(
                    f"CREATE TRIGGER count_{event} AFTER {event} ON notifications_intent REFERENCING {rows} "
                    "FOR EACH STATEMENT EXECUTE FUNCTION notifications_count()"
                    for event, rows in COUNTED.items()
                ),
            ],
            "DROP FUNCTION notifications_count CASCADE",
        ),
        migrations.RunSQL(
            [
                f"ALTER TABLE notifications_{table} SET (vacuum_truncate = off, "
                f"autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = {dead_rows})"
                for table, dead_rows in VACUUM_AFTER.items()
            ],
            migrations.RunSQL.noop,
        ),
    ]
