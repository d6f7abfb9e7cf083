"""Recognising one person in text that staff, providers and the host wrote."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import phonenumbers

ERASED = "[erased]"
SHORTEST_TERM = 3  # anything shorter would match all over other people's records
_GAP = "[ ()./-]{0,3}"
_E164 = re.compile(r"\+[1-9]\d{6,14}")
_NOTHING = "(?!.*)"


class Mentions:
    def __init__(self, recipient_id: str | None, addresses: Collection[str], names: Collection[str]) -> None:
        self._recipient_id = recipient_id
        # A bare number could as well be an order or a ticket.
        ids = [recipient_id] if recipient_id and not recipient_id.isdecimal() else []
        self._identifiers = _as_words(_any_of([*addresses, *ids]))
        self._anything = _as_words(_any_of([*addresses, *ids, *names]))
        # For PostgreSQL, to pick the rows worth reading. They also match inside longer words, and in JSON.
        self.sieve = _any_of([*addresses, *ids, *([f'"{recipient_id}"'] if recipient_id else [])])
        self.prose_sieve = f"{self.sieve}|{_any_of(names)}"

    def identified_in(self, text: str) -> bool:
        return text == self._recipient_id or bool(self._identifiers.search(text))

    def struck_from_prose(self, text: str) -> str:
        return ERASED if text == self._recipient_id else self._anything.sub(ERASED, text)

    def struck_from(self, value: Any) -> Any:
        """For keys, evidence and JSON, where a name alone proves nothing: anyone can be called "order".

        Lists keep their length, since an empty cohort would mean everyone.
        """
        if isinstance(value, str):
            return self.struck_from_prose(value) if self.identified_in(value) else value
        if isinstance(value, list):
            return [self.struck_from(item) for item in value]
        if isinstance(value, dict):
            return {key: self.struck_from(item) for key, item in value.items()}
        return value

    def struck_from_mail(self, context: dict[str, Any] | None) -> dict[str, Any] | None:
        """Another recipient's copy of a written message, which must still be fit to send."""
        if context is None:
            return None
        mail = dict(context)
        for field in mail.keys() & {"to", "cc", "reply_to"}:
            mail[field] = [mailbox for mailbox in mail[field] if not self._identifiers.fullmatch(mailbox[0])]
        for field in mail.keys() & {"subject", "text", "html"}:
            mail[field] = self.struck_from_prose(mail[field])
        for field in mail.keys() & {"headers", "alternatives"}:
            mail[field] = [[name, self.struck_from_prose(text)] for name, text in mail[field]]
        return mail


def _as_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", re.IGNORECASE)


def _any_of(terms: Iterable[str]) -> str:
    longest_first = sorted(set(terms), key=len, reverse=True)
    return "|".join(_pattern(term) for term in longest_first if len(term) >= SHORTEST_TERM) or _NOTHING


def _pattern(term: str) -> str:
    """However it is written: a number in its national form, and anything in a URL or a JSON string."""
    if _E164.fullmatch(term) and phonenumbers.is_possible_number_string(term, "ZZ"):
        number = phonenumbers.parse(term)
        national = _GAP.join(phonenumbers.national_significant_number(number))
        return rf"(?:(?:\+|%2B|00)?{number.country_code}{_GAP})?\(?(?:0{_GAP})?{national}"
    variants = {"@": "(?:@|%40)", "+": r"(?:\+|%2B)", '"': r'\\?"', "\\": r"\\\\?"}
    return "".join(variants.get(char) or re.escape(char) for char in term)
