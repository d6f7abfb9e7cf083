"""A large ledger of finished intents, written by the database itself.

Intent `n` is the `new_order` email of `order:n`, as `orders.notice(n)` would have left it, except that there
are `SELLERS` recipients. Of every hundred, 97 were delivered, two bounced and one was suppressed.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import DEFAULT_DB_ALIAS, connections
from django.utils import timezone

from notifications.conf import settings
from notifications.ledger.digests import digest_sql
from notifications.ledger.sql import fetch

FIRST = 10_000_000  # order numbers below it are left for a benchmark's live traffic
SELLERS = 50_000
CHUNK = 25_000

_EVENT = "concat_ws(chr(31), 'new_order', event_key)"
_INSERT = f"""
WITH numbered AS (
    SELECT n, 'order:' || n AS event_key, 'seller:' || n %% {SELLERS} AS recipient,
        'seller' || n %% {SELLERS} || '@example.com' AS address,
        %(oldest)s + (n - %(first)s) * %(spacing)s AS at,
        CASE WHEN n %% 100 = 0 THEN 'suppressed' WHEN n %% 100 < 3 THEN 'failed' ELSE 'delivered' END AS state
    FROM generate_series(%(start)s::bigint, %(stop)s - 1) AS n
), made AS MATERIALIZED (
    SELECT *, nextval(%(sequence)s::regclass) AS id, {digest_sql(_EVENT)} AS event_id,
        md5(event_key) AS hash, state <> 'suppressed' AS sent
    FROM numbered
), events AS (
    INSERT INTO notifications_event (id, type, key, created_at)
    SELECT event_id, 'new_order', event_key, at FROM made
), frozen AS (
    INSERT INTO notifications_frozeninputs (
        id, key_digest, event_id, recipient_id, generation, batch, token, destination, address_digest, name,
        locale, timezone, context, template_hash, sender, site_url, purpose, region, created_at)
    SELECT id, {digest_sql(f"concat_ws(chr(31), {_EVENT}, recipient, 'email', 0)")}, event_id, recipient, 0,
        '', left(hash, 20), address, {digest_sql("address")}, 'Ann', 'en', '',
        jsonb_build_object('order_id', n::text, 'seller_name', 'Ann', 'item_count', 1, 'total', '49.00',
            'listing_title', 'Harbour at dusk, no. ' || n, 'currency', 'EUR'),
        '', %(sender)s, %(site_url)s, 'transactional', %(region)s, at
    FROM made
), intents AS (
    INSERT INTO notifications_intent (
        id, type, version, channel, urgent, domain, starts_at, submit_by, state, reason, note, queue, lane,
        attempts, spent, provider, provider_id, opened_at, payload_hash, submitted_at, finished_at)
    SELECT id, 'new_order', 1, 'email', true, '', at, at + interval '60 s', state,
        CASE state WHEN 'failed' THEN 'bad_address' WHEN 'suppressed' THEN 'bounce' ELSE '' END, '', '', '',
        sent::int, sent::int, CASE WHEN sent THEN 'resend' ELSE '' END, CASE WHEN sent THEN hash ELSE '' END,
        CASE WHEN sent THEN at END, CASE WHEN sent THEN hash ELSE '' END,
        CASE WHEN sent THEN at + interval '0.2 s' END, at + interval '3 s'
    FROM made
), attempts AS (
    INSERT INTO notifications_attempt (
        intent_id, number, submission, provider, rule, locale, payload_hash, opened_at)
    SELECT id, 1, 0, 'resend', 'transactional_email', 'en', hash, at FROM made WHERE sent
)
INSERT INTO notifications_observation (
    intent_id, key, source, attempt, submission, provider, provider_id, outcome, cause, status, detail,
    classifier_version, observed_at)
SELECT id, source || ':1', source, attempt, 0, 'resend', hash, outcome, cause, outcome, detail, 1, at + delay
FROM made, LATERAL (VALUES
    ('reply', 1, 'accepted', '', '{{"id": "' || hash || '"}}', interval '0.2 s'),
    ('webhook', 0, CASE state WHEN 'failed' THEN 'bounced' ELSE 'delivered' END,
        CASE state WHEN 'failed' THEN 'bad_address' ELSE '' END,
        '{{"email_id": "' || hash || '", "to": ["' || address || '"]}}', interval '3 s')
) AS heard(source, attempt, outcome, cause, detail, delay)
WHERE sent
"""


def fill(
    size: int,
    *,
    oldest: timedelta = timedelta(days=10),
    newest: timedelta = timedelta(hours=1),
    first: int = FIRST,
    using: str = DEFAULT_DB_ALIAS,
) -> None:
    """Add `size` intents, spread evenly between those ages. By default retention leaves them alone."""
    [(sequence,)] = fetch(using, "SELECT pg_get_serial_sequence('notifications_frozeninputs', 'id')", {})
    shared = {
        "first": first,
        "oldest": timezone.now() - oldest,
        "spacing": (oldest - newest) / size,
        "sequence": sequence,
        "sender": settings().sender,
        "site_url": settings().site_url,
        "region": settings().region_of(using),
    }

    def insert(start: int) -> None:
        fetch(using, _INSERT, {**shared, "start": start, "stop": min(start + CHUNK, first + size)})

    def insert_apart(start: int) -> None:
        insert(start)
        connections[using].close()

    insert(first)  # in the caller's own transaction, which is all that a test needs
    with ThreadPoolExecutor(os.cpu_count()) as sessions:
        list(sessions.map(insert_apart, range(first + CHUNK, first + size, CHUNK)))
    fetch(using, "ANALYZE", {})
