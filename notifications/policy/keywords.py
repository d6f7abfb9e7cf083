"""What an inbound SMS asks for."""

import unicodedata
from enum import StrEnum


class Request(StrEnum):
    STOP = "stop"
    START = "start"
    HELP = "help"


# "Yes" is not among the ways to start: it may be the answer to anything.
_REQUESTS = {
    word: request
    for request, words in {
        Request.STOP: "stop stopall unsubscribe cancel end quit revoke optout stopplease pleasestop "
        "stopp abmelden arret",
        Request.START: "start unstop optin",
        Request.HELP: "help info hilfe aide",
    }.items()
    for word in words.split()
}


def request_in(text: str) -> Request | None:
    """Only a whole message counts, whatever its case, accents, spaces and punctuation."""
    letters = filter(str.isalnum, unicodedata.normalize("NFKD", text.strip()).casefold())
    return _REQUESTS.get("".join(letters))
