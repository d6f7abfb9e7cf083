"""Recognising one person in text that staff and providers wrote."""

import re
from collections.abc import Collection
from typing import Any

import phonenumbers

ERASED = "[erased]"
SHORTEST_TERM = 3  # anything shorter would match all over other people's records
_GAP = "[ ()./-]{0,3}"
_E164 = re.compile(r"\+[1-9]\d{6,14}")


class Mentions:
    def __init__(self, recipient_id: str | None, addresses: Collection[str], names: Collection[str]) -> None:
        self._recipient_id = recipient_id
        # A bare number could as well be an order or a ticket.
        ids = [recipient_id] if recipient_id and not recipient_id.isdecimal() else []
        terms = sorted({*addresses, *ids, *names}, key=len, reverse=True)
        patterns = [_pattern(term) for term in terms if len(term) >= SHORTEST_TERM]
        self._finder = re.compile(rf"(?<![^\W_])(?:{'|'.join(patterns) or '(?!)'})(?![^\W_])", re.IGNORECASE)
        if recipient_id:
            patterns.append(re.escape(f'"{recipient_id}"'))
        # For PostgreSQL, to pick the rows worth reading. It also matches inside longer words, and in JSON.
        self.sieve = "|".join(patterns) or "(?!.*)"

    def found_in(self, text: str) -> bool:
        return text == self._recipient_id or bool(self._finder.search(text))

    def struck_from(self, value: Any) -> Any:
        """Text or JSON without them. Lists keep their length: an empty cohort would mean everyone."""
        if isinstance(value, str):
            return ERASED if value == self._recipient_id else self._finder.sub(ERASED, value)
        if isinstance(value, list):
            return [self.struck_from(item) for item in value]
        if isinstance(value, dict):
            return {key: self.struck_from(item) for key, item in value.items()}
        return value


def _pattern(term: str) -> str:
    if _E164.fullmatch(term) and phonenumbers.is_possible_number_string(term, None):
        number = phonenumbers.parse(term)
        national = _GAP.join(phonenumbers.national_significant_number(number))
        return rf"(?:(?:\+|%2B|00)?{number.country_code}{_GAP})?\(?(?:0{_GAP})?{national}"
    return re.escape(term).replace("@", "(?:@|%40)").replace('"', r'\\?"')
