"""The DMARC record (RFC 7489) that governs a From domain."""

import re

from dns.resolver import Resolver

from notifications.domain.findings import Finding, Level
from notifications.domain.lookups import organisational_domain, tags_of, txt_records

_VERSION = re.compile(r"[vV]\s*=\s*DMARC1\s*(;|\Z)")
_POLICIES = {"none", "quarantine", "reject"}


def check_dmarc(resolver: Resolver, domain: str) -> tuple[list[Finding], dict[str, str]]:
    """The findings, and the record's tags in lower case."""
    for owner in dict.fromkeys([domain, organisational_domain(domain)]):
        if records := list(filter(_VERSION.match, txt_records(resolver, f"_dmarc.{owner}"))):
            break
    else:
        fix = f"Publish a TXT record at _dmarc.{owner}: 'v=DMARC1; p=none; rua=mailto:dmarc@{owner}'."
        return [Finding("DMARC", Level.PROBLEM, f"{domain} has no DMARC record.", fix)], {}
    if len(records) > 1:
        found = f"_dmarc.{owner} has {len(records)} records, so none counts."
        return [Finding("DMARC", Level.PROBLEM, found, "Keep one.")], {}
    tags = tags_of(records[0].lower())
    return _check_policy(domain, owner, tags), tags


def _check_policy(domain: str, owner: str, tags: dict[str, str]) -> list[Finding]:
    name = f"_dmarc.{owner}"
    if not {tags.get("p"), tags.get("sp", "none")} <= _POLICIES:
        fix = "Set p, and sp if present, to none, quarantine or reject."
        return [Finding("DMARC", Level.PROBLEM, f"{name} has no valid policy.", fix)]
    tag = "sp" if owner != domain and "sp" in tags else "p"
    found = f"{name} sets {tag}={tags[tag]} for {domain}."
    if tags[tag] == "none":
        fix = f"Forged mail is still delivered. Once reports show your mail passing, set {tag}=quarantine."
        findings = [Finding("DMARC", Level.WARNING, found, fix)]
    else:
        findings = [Finding("DMARC", Level.OK, found)]
    if tags.get("pct", "100") != "100":
        found = f"{name} has pct={tags['pct'][:10]!a}, so the policy may cover only some mail."
        findings.append(Finding("DMARC", Level.WARNING, found, "Remove pct."))
    if not {tags.get("adkim", "r"), tags.get("aspf", "r")} <= {"r", "s"}:
        found = f"{name} has an invalid adkim or aspf, which counts as relaxed."
        findings.append(Finding("DMARC", Level.WARNING, found, "Use r or s."))
    if "mailto:" not in tags.get("rua", ""):
        fix = f"Add rua=mailto:dmarc@{owner}."
        findings.append(Finding("DMARC", Level.WARNING, f"{name} asks for no aggregate reports.", fix))
    return findings
