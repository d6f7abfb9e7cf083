"""The addresses in a row, under the names that exports give their columns."""

import re

from notifications.addresses import read_address
from notifications.exceptions import UnreadableInput
from notifications.files.rows import Row, column_key
from notifications.states import Channel

ADDRESS_COLUMNS = ("email", "email_address", "address", "phone", "phone_number", "mobile", "contact_id")

_SCIENTIFIC = re.compile(r"[-+]?\d+(?:[.,]\d+)?[eE][-+]?\d+")
_CHANNELS = {"email": Channel.EMAIL, "sms": Channel.SMS}


def email_text(row: Row) -> str:
    return row.text("email", "emailaddress")


def addresses_in(row: Row, prefer: Channel | None = None) -> list[tuple[Channel, str]]:
    """One address, or two if the row has an email and a number and nothing chooses between them."""
    named = row.text("channel")
    if named and column_key(named) not in _CHANNELS:
        raise UnreadableInput("The channel must be email or sms.")
    channel = _CHANNELS[column_key(named)] if named else None
    email, phone = email_text(row), row.text("phone", "phonenumber", "mobile")
    if email and phone:
        texts = {Channel.EMAIL: [email], Channel.SMS: [phone], None: [email, phone]}[channel or prefer]
    else:
        # Beside an email or phone column, these hold a postal address and another system's id.
        texts = [email or phone or row.text("address", "contactid")]
    addresses = [read_cell(text) for text in texts]
    if channel and addresses[0][0] is not channel:
        raise UnreadableInput(f"The address is not one for the channel {channel}.")
    return addresses


def read_cell(text: str) -> tuple[Channel, str]:
    if not text:
        raise UnreadableInput("It has no email address or phone number.")
    if "@" not in text and _SCIENTIFIC.fullmatch(text):
        raise UnreadableInput(
            "A spreadsheet turned the phone number into scientific notation, which loses digits. "
            "Format the column as text and enter the numbers again from their source."
        )
    return read_address(text)
