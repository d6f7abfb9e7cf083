"""SPF (RFC 7208): one valid record, within the lookup limit, that does not allow everyone."""

import ipaddress
import re

from dns.resolver import Resolver

from notifications.domain.findings import Finding, Level
from notifications.domain.lookups import ascii_name, txt_records

MAX_LOOKUPS = 10

_VERSION = re.compile(r"v=spf1( |\Z)", re.IGNORECASE)
_MODIFIER = re.compile(r"([a-z][a-z0-9_.-]*)=([!-~]*)")
_MECHANISM = re.compile(
    r"([-+~?]?)(all|(?:include|exists|ip4|ip6):[!-~]+|ptr(?::[!-~]+)?|(?:a|mx)(?::[!-.0-~]+)?(?:/\d+)?(?://\d+)?)"
)


class _Invalid(Exception):
    """Receivers would find no policy, or a permanent error. Holds what was found, and the fix."""


def check_spf(resolver: Resolver, domain: str) -> list[Finding]:
    walk = _Walk(resolver)
    try:
        others = walk.result_for_others(domain)
    except _Invalid as invalid:
        return [Finding("SPF", Level.PROBLEM, *invalid.args)]
    ending = "End the record with ~all or -all, and include no record that has +all."
    if others == "+":
        return [Finding("SPF", Level.PROBLEM, f"{domain} lets every server send (+all).", ending)]
    if not walk.allows_someone:
        fix = "Add your provider's include, before the final all."
        return [Finding("SPF", Level.PROBLEM, f"{domain} lets no server send.", fix)]
    found = f"{domain} has one record, which takes {walk.lookups} of {MAX_LOOKUPS} DNS lookups."
    findings = [Finding("SPF", Level.OK, found), *walk.warnings]
    if others == "?":
        findings.append(Finding("SPF", Level.WARNING, f"{domain} is neutral about other servers.", ending))
    return findings


class _Walk:
    """Follows a record as a receiver does for a server that it does not list, the longest path."""

    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.lookups = 0
        self.allows_someone = False
        self.warnings: list[Finding] = []

    def result_for_others(self, domain: str) -> str:
        mechanisms, redirect = _parse(domain, self._record(domain))
        for qualifier, name, target in mechanisms:
            if name == "all":
                return qualifier
            if name in ("ip4", "ip6"):
                if _network(domain, name, target).prefixlen == 0 and qualifier == "+":
                    return qualifier
            else:
                self._count_lookup()
            if name == "ptr":
                self._warn(f"{domain} uses ptr, which some receivers skip.", "Use ip4, ip6 or include.")
            if name == "include" and self._follow(domain, target) == "+":
                return qualifier
            self.allows_someone |= qualifier == "+"
        if redirect is None:
            return "?"
        self._count_lookup()
        return self._follow(domain, redirect)

    def _record(self, domain: str) -> str:
        records = [record for record in txt_records(self.resolver, domain) if _VERSION.match(record)]
        if not records:
            raise _Invalid(
                f"{domain} has no SPF record.",
                f"Publish a TXT record at {domain}, such as 'v=spf1 include:YOUR-PROVIDER ~all', "
                "or remove the include or redirect that names it.",
            )
        if len(records) > 1:
            raise _Invalid(
                f"{domain} has {len(records)} SPF records, so none counts.", "Merge them into one."
            )
        return records[0]

    def _follow(self, domain: str, target: str) -> str:
        if "%" in target:
            self.allows_someone = True
            self._warn(f"{domain} uses a macro, whose lookups were not counted.", "Check a real message.")
            return "~"
        if (name := ascii_name(target)) is None:
            raise _bad_term(domain, target)
        return self.result_for_others(name)

    def _count_lookup(self) -> None:
        self.lookups += 1
        if self.lookups > MAX_LOOKUPS:
            raise _Invalid(
                f"The record takes more than {MAX_LOOKUPS} DNS lookups, or includes itself.",
                "Remove unused includes, or replace a and mx with ip4 and ip6.",
            )

    def _warn(self, found: str, fix: str) -> None:
        self.warnings.append(Finding("SPF", Level.WARNING, found, fix))


def _parse(domain: str, record: str) -> tuple[list[tuple[str, str, str]], str | None]:
    """Each mechanism's qualifier, name and target; and the redirect. One bad term spoils the record."""
    mechanisms = []
    redirect = None
    for term in filter(None, record.lower().split(" ")[1:]):
        if mechanism := _MECHANISM.fullmatch(term):
            name, _, target = mechanism[2].partition(":")
            mechanisms.append((mechanism[1] or "+", name.partition("/")[0], target))
        elif not (modifier := _MODIFIER.fullmatch(term)):
            raise _bad_term(domain, term)
        elif modifier[1] == "redirect":
            if redirect is not None:
                raise _bad_term(domain, term)
            redirect = modifier[2]
    return mechanisms, redirect


def _network(domain: str, name: str, target: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    try:
        return (ipaddress.IPv4Network if name == "ip4" else ipaddress.IPv6Network)(target, strict=False)
    except ValueError:
        raise _bad_term(domain, f"{name}:{target}") from None


def _bad_term(domain: str, term: str) -> _Invalid:
    return _Invalid(f"The record of {domain} has the invalid term {term[:80]!a}.", "Correct or remove it.")
