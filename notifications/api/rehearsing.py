"""A dry run of `submit`. It writes nothing to the ledger, so it holds no lock that a checkout could meet."""

import sqlite3
from collections.abc import Iterable
from hashlib import sha256

import msgspec

from notifications.api.drafting import Drafter
from notifications.api.submitting import Answer, Result, Sound, answer_to_repeat, check, conflict, drafts_of
from notifications.ledger.repeats import intents_by_key, key_of
from notifications.submissions import Submission

_encode = msgspec.json.Encoder(order="deterministic").encode


class Rehearsal:
    def __init__(self, using: str) -> None:
        self._using = using
        # With no name, SQLite spills to a temporary file, so any number of items fits. It gets only digests.
        self._seen = sqlite3.connect("")
        self._seen.execute("CREATE TABLE seen (key BLOB PRIMARY KEY, content BLOB) WITHOUT ROWID")

    def close(self) -> None:
        self._seen.close()

    def submit(self, items: Iterable[Submission | Answer]) -> list[Answer]:
        checked = check(Drafter(self._using), items)
        stored = intents_by_key(self._using, drafts_of(checked))

        def answer(item: Sound) -> Answer:
            keys = list(map(key_of, item.drafts))
            if not any(taken := [key in stored for key in keys]):
                return self._among_earlier_items(item)
            return answer_to_repeat(item, list(map(stored.get, keys)), adds_channel=not all(taken))

        return [answer(item) if isinstance(item, Sound) else item for item in checked]

    def _among_earlier_items(self, item: Sound) -> Answer:
        parts = [
            (part.match_key, part.name, part.locale, part.timezone, part.context) for part in item.drafts
        ]
        key, content = _digest(key_of(item.drafts[0])), _digest([parts, item.submission.send_at])
        if self._seen.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", (key, content)).rowcount:
            return Answer(Result.CREATED)
        [earlier] = self._seen.execute("SELECT content FROM seen WHERE key = ?", (key,)).fetchone()
        return Answer(Result.ALREADY_THERE) if earlier == content else conflict("content")


def _digest(value: object) -> bytes:
    return sha256(_encode(value)).digest()[:16]
