"""Finding, without writing, which drafts the ledger already holds."""

from collections.abc import Sequence

from notifications.ledger.digests import digest_sql
from notifications.ledger.intake import Draft
from notifications.ledger.sql import as_json, fetch
from notifications.models import Intent

_FIND = f"""
SELECT key, (SELECT id FROM notifications_frozeninputs WHERE key_digest = {digest_sql("key")})
FROM jsonb_array_elements_text(%(keys)s::jsonb) AS key
"""


def key_of(draft: Draft) -> str:
    """The text whose digest intake stores."""
    return (
        f"{draft.type}\x1f{draft.event_key}\x1f{draft.recipient_id}\x1f{draft.channel}\x1f{draft.generation}"
    )


def intents_by_key(using: str, drafts: Sequence[Draft]) -> dict[str, Intent | None]:
    """Only the keys that are taken. None where retention has left nothing else."""
    found = fetch(using, _FIND, {"keys": as_json(list(map(key_of, drafts)))})
    ids = {key: intent_id for key, intent_id in found if intent_id}
    intents = Intent.objects.using(using).in_bulk(ids.values())
    return {key: intents.get(intent_id) for key, intent_id in ids.items()}
