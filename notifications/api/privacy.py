"""A person's rights over their data, for the host's "delete my account" and "download my data" views."""

from typing import Any

from notifications.api.consent import address_of, database_of
from notifications.api.notices import Recipient
from notifications.identifiers import identifier
from notifications.ledger.audit import Staff
from notifications.ledger.people import Person, identify
from notifications.operations.erasure import Erasure, erase_person
from notifications.operations.exporting import export_person
from notifications.states import Channel

OWN_REQUEST = "The recipient asked."


def erase_recipient(
    to: Recipient, *, by: str = "recipient", reason: str = OWN_REQUEST, using: str | None = None
) -> Erasure:
    """Cancel what is unsent, and remove the person's id, addresses, name and messages.

    It reaches everything sent to `to.email` and `to.phone`, so pass only addresses proven to be theirs.
    """
    return erase_person(_person(to, using), Staff(by, reason), str(to.name or ""))


def export_recipient(
    to: Recipient, *, by: str = "recipient", reason: str = OWN_REQUEST, using: str | None = None
) -> dict[str, Any]:
    """All that `erase_recipient` would remove, ready for `JsonResponse`."""
    return export_person(_person(to, using), Staff(by, reason))


def _person(to: Recipient, using: str | None) -> Person:
    addresses = [address_of(to, channel) for channel in Channel]
    return identify(database_of(to, using), identifier(to.id, "Recipient.id"), addresses)
