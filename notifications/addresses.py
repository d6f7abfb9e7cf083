"""The one normaliser of email addresses and phone numbers, for intake, suppression, import and search."""

import re
import unicodedata
from functools import lru_cache
from urllib.parse import unquote

import phonenumbers
from email_validator import SPECIAL_USE_DOMAIN_NAMES, EmailNotValidError, validate_email
from phonenumbers import NumberParseException, PhoneMetadata, PhoneNumberFormat, ValidationResult

from notifications.conf import settings
from notifications.exceptions import InvalidAddress
from notifications.messages import Mailbox
from notifications.states import Channel
from notifications.text import one_line

MAX_INPUT = 1000
MAX_NAME = 100
_MAX_LOCAL_PART = 64

# Addresses so plain that the much slower validator has nothing to add.
_PLAIN_EMAIL = re.compile(
    r"([\w+-]++(?:\.[\w+-]++)*+)@((?:[A-Za-z0-9]++(?:-[A-Za-z0-9]++)*+\.)++([A-Za-z]{2,}))", re.ASCII
)
_UNDELIVERABLE_TLDS = frozenset(SPECIAL_USE_DOMAIN_NAMES)
_NAMED = re.compile(r'("(?:[^"\\]|\\.)*+"\s*+|[^<>]*+)<([^<>]*+)>', re.DOTALL)
_PLAIN_PHONE = re.compile(r"\+[1-9][0-9]{6,14}")
_PHONE_LIKE = re.compile(r"(?:tel:|sms:)?[\W\d]*\d[\W\d]*", re.IGNORECASE)
_JOINERS = "\u200c\u200d"

_IMPOSSIBLE = {
    ValidationResult.TOO_SHORT: "The phone number is too short.",
    ValidationResult.TOO_LONG: "The phone number is too long.",
    ValidationResult.IS_POSSIBLE_LOCAL_ONLY: "The phone number is too short: it lacks an area code.",
}


def normalise_email(text: str) -> str:
    """The address to send to: an ASCII, lower-case domain, and the local part in its own case."""
    if type(text) is str and len(text) <= _MAX_LOCAL_PART and (plain := _PLAIN_EMAIL.fullmatch(text)):
        local, domain, top_level = plain.groups()
        if top_level.lower() not in _UNDELIVERABLE_TLDS:
            return f"{local}@{domain.lower()}"
    return _read_mailbox(text).address


@lru_cache(maxsize=256)
def parse_mailbox(text: str) -> Mailbox:
    """Read `Name <address>`, or a bare address."""
    return _read_mailbox(text)


def normalise_phone(text: str, country: str | None = None) -> str:
    """The number in E.164. A national format is read as `country`'s, or else the default country's."""
    if type(text) is str and _PLAIN_PHONE.fullmatch(text) and _is_e164(text):
        return text
    return _read_phone(text, country or settings().sms.default_country)


def normalise(channel: str, text: str) -> str:
    return normalise_email(text) if channel == Channel.EMAIL else normalise_phone(text)


def read_address(text: str) -> tuple[Channel, str]:
    """Normalise an address whose channel is not known."""
    visible = unicodedata.normalize("NFKC", _visible(text, "address"))
    if "@" in visible or visible.lower().startswith("mailto:"):
        return Channel.EMAIL, normalise_email(text)
    if _PHONE_LIKE.fullmatch(visible):
        return Channel.SMS, normalise_phone(text)
    raise InvalidAddress("This is neither an email address (it has no @) nor a phone number.")


def match_key(normalised: str) -> str:
    """What suppressions and consents match on."""
    return normalised.lower()


@lru_cache(maxsize=4096)
def country_of(e164: str) -> str:
    """The ISO code of a normalised number's country, or "001" for satellite and other global networks."""
    number = phonenumbers.parse(e164)
    main_country = phonenumbers.region_code_for_country_code(number.country_code or 0)
    return phonenumbers.region_code_for_number(number) or main_country


def mask(address: str) -> str:
    """Enough of an address to recognise it, and too little to use it."""
    local, at, domain = address.rpartition("@")
    if at:
        return f"{local[:1] if len(local) > 1 else ''}***@{domain}"
    if len(address) < 8:
        return "***" if address else ""
    return f"{address[:3]}***{address[-2:]}"


def _visible(text: str, what: str) -> str:
    """Drop what pasting brings along: zero-width and direction marks, soft hyphens, outer spaces."""
    if not isinstance(text, str):
        raise InvalidAddress(f"The {what} must be text, not {type(text).__name__}.")
    if len(text) > MAX_INPUT:
        raise InvalidAddress(f"The {what} is longer than {MAX_INPUT} characters.")
    if not text.isascii():
        text = "".join(char for at, char in enumerate(text) if not _is_stray(text, at))
    if not (text := text.strip()):
        raise InvalidAddress(f"The {what} is empty.")
    return text


def _is_stray(text: str, at: int) -> bool:
    # Inside a Persian or Indic word a joiner is spelling, and dropping it would name another domain.
    if text[at] in _JOINERS and 0 < at < len(text) - 1:
        return text[at - 1].isascii() or text[at + 1].isascii()
    return unicodedata.category(text[at]) == "Cf"


def _read_mailbox(text: str) -> Mailbox:
    address = _visible(text, "email address").replace("\uff20", "@").strip(",; ")
    name = ""
    if named := _NAMED.fullmatch(address):
        name, address = named[1].strip(), named[2].strip()
        if len(name) > 1 and name[0] == name[-1] == '"':
            name = re.sub(r"\\(.)", r"\1", name[1:-1])
        elif "@" in name and name.lower() != address.lower().removeprefix("mailto:"):
            raise InvalidAddress("The text holds more than one email address.")
    elif address[:1] + address[-1:] in ('""', "''", "“”", "‘’"):
        address = address[1:-1].strip()
    if address.lower().startswith("mailto:"):
        address = unquote(address[len("mailto:") :].partition("?")[0])
    return Mailbox(_validated(address), one_line(name, MAX_NAME))


def _validated(address: str) -> str:
    local, at, domain = address.partition("@")
    if not at:
        raise InvalidAddress("The email address has no @.")
    if "@" in domain:
        raise InvalidAddress("The text holds more than one @.")
    local = unicodedata.normalize("NFC", local.strip())
    # The validator's own messages quote the address, so each half is tried alone to name the cause.
    ascii_domain = _ascii_domain(f"a@{domain.strip().removesuffix('.')}")
    if not ascii_domain or "." not in ascii_domain:
        raise InvalidAddress("The part after the @ is not a domain name that can receive mail.")
    if len(local) > _MAX_LOCAL_PART or len(f"{local}@{ascii_domain}".encode(errors="replace")) > 254:
        raise InvalidAddress("The email address is too long.")
    if not _ascii_domain(f"{local}@example.com"):
        raise InvalidAddress(
            "The part before the @ is empty, or has a space, stray dot or forbidden character."
        )
    return f"{local}@{ascii_domain}"


def _ascii_domain(address: str) -> str | None:
    try:
        return validate_email(address, check_deliverability=False, test_environment=True).ascii_domain
    except EmailNotValidError:
        return None


def _is_e164(text: str) -> bool:
    """Whether the library would accept these digits unchanged."""
    plan = _numbering_plan(text[1:4])
    if plan is None:
        return False
    start, lengths, trunk_prefix = plan
    trunk = trunk_prefix.match(text, start)
    return len(text) - start in lengths and text[start] != "0" and not (trunk and trunk[0])


@lru_cache(maxsize=1000)
def _numbering_plan(digits: str) -> tuple[int, frozenset[int], re.Pattern[str]] | None:
    """Where the national number starts, its possible lengths, and the prefix that parsing would remove."""
    for size in (1, 2, 3):
        country = phonenumbers.region_code_for_country_code(int(digits[:size]))
        if (plan := PhoneMetadata.metadata_for_region(country)) and plan.general_desc:
            lengths = frozenset(plan.general_desc.possible_length)
            return 1 + size, lengths, re.compile(plan.national_prefix_for_parsing or "")
    return None


def _read_phone(text: str, country: str | None) -> str:
    # A spreadsheet puts an apostrophe before a number to keep its plus sign.
    text = unicodedata.normalize("NFKC", _visible(text, "phone number")).lstrip("'")
    if re.fullmatch(r"\d[.,]\d+e\+?\d+", text, re.IGNORECASE):
        raise InvalidAddress(
            "The phone number is in scientific notation: a spreadsheet has dropped its digits."
        )
    if not _PHONE_LIKE.fullmatch(text):
        raise InvalidAddress("The phone number has letters or an extension, or no digits.")
    text = re.sub(r"^(?:tel|sms):", "", " ".join(text.split()), flags=re.IGNORECASE)
    if country is None:
        text = re.sub(r"^00", "+", text)
    elif (country := country.upper()) not in phonenumbers.SUPPORTED_REGIONS:
        raise InvalidAddress("The country for national phone numbers is not a two-letter ISO code.")
    try:
        number = phonenumbers.parse(text, country)
    except NumberParseException as error:
        raise InvalidAddress(_why_unparsed(error, text, country)) from None
    verdict = phonenumbers.is_possible_number_with_reason(number)
    if verdict != ValidationResult.IS_POSSIBLE:
        raise InvalidAddress(
            _IMPOSSIBLE.get(verdict, "The phone number has the wrong length for its country.")
        )
    if number.extension:
        raise InvalidAddress("The phone number has an extension, which cannot receive an SMS.")
    return phonenumbers.format_number(number, PhoneNumberFormat.E164)


def _why_unparsed(error: NumberParseException, text: str, country: str | None) -> str:
    if error.error_type != NumberParseException.INVALID_COUNTRY_CODE:
        return "The phone number has too few or too many digits, or a stray character."
    if country or "+" in text:
        return "The phone number starts with an unknown country code."
    return (
        "The phone number has no country code. Start it with + and the code, "
        "or set NOTIFICATIONS['SMS']['DEFAULT_COUNTRY']."
    )
