"""How `erase` and `export` are told who is meant."""

from argparse import ArgumentParser, Namespace

from notifications.exceptions import ActionRefused
from notifications.management.arguments import add_reason
from notifications.management.regions import add_regions


def add_person(parser: ArgumentParser) -> None:
    parser.add_argument("who", nargs="?", help="a recipient id, an email address, or a phone number with +")
    parser.add_argument("--recipient", metavar="ID", help="the recipient id, whatever it looks like")
    parser.add_argument("--address", help="an email address or phone number")
    add_reason(parser)
    add_regions(parser)


def person_of(options: Namespace) -> dict[str, str | None]:
    person = {"recipient_id": options.recipient, "address": options.address}
    if who := (options.who or "").strip():
        kind = "address" if "@" in who or who.startswith("+") else "recipient_id"
        if person[kind]:
            raise ActionRefused(f"Give one {kind.replace('_', ' ')} at a time.")
        person[kind] = who
    return person
