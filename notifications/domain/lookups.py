"""Domain names and their TXT records. No answer is never taken for no record."""

from functools import cache

import dns.exception
import dns.name
import dns.resolver
from publicsuffixlist import PublicSuffixList


class Unanswered(Exception):
    """DNS timed out or failed, so the record may or may not exist."""


def ascii_name(domain: str) -> str | None:
    """The lower-case ASCII form, or None for what cannot be a domain name."""
    try:
        name = dns.name.from_text(domain.strip(), idna_codec=dns.name.IDNA_2008_Practical)
    except (dns.exception.DNSException, UnicodeError):
        return None
    text = name.to_text(omit_final_dot=True).lower()
    return text if len(name) > 2 and "\\" not in text else None


def txt_records(resolver: dns.resolver.Resolver, name: str) -> list[str]:
    try:
        answer = resolver.resolve(f"{name}.", "TXT", search=False)
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer, dns.name.NameTooLong):
        return []
    except dns.exception.DNSException:
        raise Unanswered(name) from None
    return [b"".join(record.strings).decode("ascii", "replace") for record in answer]


def tags_of(record: str) -> dict[str, str]:
    """The `name=value;` list that DKIM and DMARC share."""
    pairs = (tag.partition("=") for tag in record.split(";"))
    return {name.strip().lower(): value.strip() for name, equals, value in pairs if equals}


@cache
def _public_suffixes() -> PublicSuffixList:
    return PublicSuffixList()


def organisational_domain(domain: str) -> str:
    return _public_suffixes().privatesuffix(domain) or domain
