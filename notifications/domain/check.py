"""Whether mail from a domain can pass SPF, DKIM and DMARC, as far as DNS shows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from dns.resolver import Resolver

from notifications.domain.dkim import check_dkim
from notifications.domain.dmarc import check_dmarc
from notifications.domain.findings import Finding, Level, has_problem
from notifications.domain.lookups import Unanswered, ascii_name, organisational_domain
from notifications.domain.spf import check_spf
from notifications.exceptions import UnreadableInput

_DOMAINKEY = "._domainkey."


@dataclass(frozen=True)
class _Identity:
    """A domain that SPF or DKIM vouches for. `sound` is None when DNS did not answer."""

    check: str
    domain: str
    findings: list[Finding]
    sound: bool | None


def check_domain(
    from_domain: str, *, resolver: Resolver, envelope_domain: str | None = None, selectors: Iterable[str] = ()
) -> list[Finding]:
    """A selector is a bare name, or `NAME._domainkey.DOMAIN` when another domain signs."""
    domain = _name(from_domain, "The From domain")
    envelope = _name(envelope_domain, "The envelope domain") if envelope_domain else domain
    keys = [
        _name(selector if _DOMAINKEY in selector else f"{selector}{_DOMAINKEY}{domain}", "A DKIM selector")
        for selector in selectors
    ]
    identities = [_identity("SPF", check_spf, resolver, name=envelope)]
    identities += [_identity("DKIM", check_dkim, resolver, name=key) for key in keys]
    findings = [finding for identity in identities for finding in identity.findings]
    if not keys:
        found = "DKIM was not checked, as DNS cannot list a domain's selectors."
        fix = "Name the selector: it is s= in the DKIM-Signature header of a message that you sent."
        findings.append(Finding("DKIM", Level.WARNING, found, fix))
    try:
        dmarc_findings, tags = check_dmarc(resolver, domain)
    except Unanswered as unanswered:
        return [*findings, _not_known("DMARC", unanswered)]
    return [*findings, *dmarc_findings, *_alignment(domain, identities, tags)]


def _name(text: str, what: str) -> str:
    if (name := ascii_name(text)) is None:
        raise UnreadableInput(f"{what} is not a valid DNS name.")
    return name


def _identity(
    check: str, examine: Callable[[Resolver, str], list[Finding]], resolver: Resolver, *, name: str
) -> _Identity:
    domain = name.rpartition(_DOMAINKEY)[2]
    try:
        findings = examine(resolver, name)
    except Unanswered as unanswered:
        return _Identity(check, domain, [_not_known(check, unanswered)], None)
    return _Identity(check, domain, findings, not has_problem(findings))


def _not_known(check: str, unanswered: Unanswered) -> Finding:
    found = f"DNS did not answer for {unanswered}, so {check} was not checked."
    return Finding(check, Level.WARNING, found, "Try again, and check the resolver and the name servers.")


def _alignment(domain: str, identities: list[_Identity], tags: dict[str, str]) -> list[Finding]:
    findings = []
    aligned = []
    for identity in identities:
        strict = tags.get("aspf" if identity.check == "SPF" else "adkim") == "s"
        wanted = domain if strict else organisational_domain(domain)
        subject = f"The {identity.check} domain {identity.domain}"
        against = f"{domain} ({'strict' if strict else 'relaxed'})"
        if wanted != (identity.domain if strict else organisational_domain(identity.domain)):
            setting = "envelope (bounce)" if identity.check == "SPF" else "signing"
            fix = f"Set the provider's {setting} domain to {wanted}{'' if strict else ' or a subdomain'}."
            findings.append(
                Finding("alignment", Level.WARNING, f"{subject} is not aligned with {against}.", fix)
            )
            continue
        aligned.append(identity.sound)
        if identity.sound:
            findings.append(Finding("alignment", Level.OK, f"{subject} is aligned with {against}."))
    if True in aligned:
        return findings
    fix = "DMARC needs SPF or DKIM to be both valid and aligned. Prefer DKIM, which survives forwarding."
    if None in aligned or all(identity.check == "SPF" for identity in identities):
        verdict = Finding("alignment", Level.WARNING, f"Mail from {domain} is not known to pass DMARC.", fix)
    else:
        verdict = Finding("alignment", Level.PROBLEM, f"Mail from {domain} cannot pass DMARC.", fix)
    return [*findings, verdict]
