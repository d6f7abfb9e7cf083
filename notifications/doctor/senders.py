"""SPF, DKIM and DMARC for each domain that the project sends from."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from django.conf import settings as django_settings
from django.utils.module_loading import import_string
from dns.resolver import NoResolverConfiguration, Resolver

from notifications.addresses import parse_mailbox
from notifications.catalog import declared_types
from notifications.conf import EXAMPLE_SENDER, settings
from notifications.domain.check import check_domain
from notifications.domain.findings import Finding, Level
from notifications.exceptions import InvalidAddress
from notifications.mail import EmailBackend


def check_senders(
    nameserver: tuple[str, int] | None, envelope_domain: str | None, selectors: Sequence[str]
) -> Iterator[Finding]:
    for domain in _sending_domains():
        try:
            resolver = _resolver(nameserver)
        except NoResolverConfiguration:
            yield Finding("DNS", Level.WARNING, "This machine has no resolver.", "Give --nameserver.")
            return
        envelope = envelope_domain or _bounce_domain()
        for finding in check_domain(domain, resolver=resolver, envelope_domain=envelope, selectors=selectors):
            if finding.check == "SPF" and finding.level is Level.PROBLEM and not envelope:
                # Most providers send with an envelope domain of their own, which is the one that counts.
                fix = f"{finding.fix} If the Return-Path has another domain, give --envelope-domain."
                finding = replace(finding, fix=fix)
            yield finding


def _resolver(nameserver: tuple[str, int] | None) -> Resolver:
    resolver = Resolver(configure=nameserver is None)
    if nameserver:
        address, resolver.port = nameserver
        resolver.nameservers = [address]
    return resolver


def _sending_domains() -> list[str]:
    senders = {settings().sender, *(kind.sender for kind in declared_types().values())}
    if import_string(django_settings.EMAIL_BACKEND) is EmailBackend:
        senders |= {django_settings.DEFAULT_FROM_EMAIL, django_settings.SERVER_EMAIL}
    domains = set()
    for sender in senders - {EXAMPLE_SENDER}:
        with suppress(InvalidAddress):  # unset, or Django's placeholder
            domains.add(parse_mailbox(str(sender)).address.rpartition("@")[2])
    return sorted(domains)


def _bounce_domain() -> str | None:
    addresses = (account.options.get("bounce_address") for account in settings().providers.values())
    return next((str(address).rpartition("@")[2] for address in addresses if address), None)
