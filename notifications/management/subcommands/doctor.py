"""Name what this deployment lacks and how to fix it. Exits with 1 on a problem."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from dataclasses import asdict
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.core.management.base import CommandError, OutputWrapper

from notifications.doctor import examine_region, examine_settings
from notifications.doctor.senders import check_senders
from notifications.domain.findings import Finding, Level
from notifications.management.arguments import add_json
from notifications.management.output import inert, write_json
from notifications.management.regions import add_regions, chosen_regions

DNS_PORT = 53


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--hosts", type=int, default=1, help="how many hosts run workers; by default 1")
    parser.add_argument("--nameserver", type=_nameserver, metavar="IP[:PORT]", help="instead of the system's")
    parser.add_argument("--selector", action="append", default=[], help="a DKIM selector to check")
    parser.add_argument("--envelope-domain", help="the domain in Return-Path, if it is not the sender's")
    parser.add_argument("--no-dns", action="store_true", help="leave out SPF, DKIM and DMARC")
    add_json(parser)
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    if options.hosts < 1:
        raise CommandError("--hosts must be 1 or more.")
    regions, findings = list(chosen_regions(options)), []
    for region, finding in _examine(options, regions):
        findings.append({"region": region, **asdict(finding)})
        if not options.json:
            where = f" ({region})" if region and len(regions) > 1 else ""
            out.write(f"{finding.level:8} {finding.check}{where}: {inert(finding.found)}")
            if finding.fix:
                out.write(f"{'':8} Fix: {inert(finding.fix)}")
    if options.json:
        write_json(out, findings)
    if problems := sum(finding["level"] is Level.PROBLEM for finding in findings):
        raise CommandError(f"Problems found: {problems}.")


def _examine(options: Namespace, regions: list[str]) -> Iterator[tuple[str, Finding]]:
    yield from (("", finding) for finding in examine_settings())
    for region in regions:
        yield from ((region, finding) for finding in examine_region(region, hosts=options.hosts))
    if not options.no_dns:
        for finding in check_senders(options.nameserver, options.envelope_domain, options.selector):
            yield "", finding


def _nameserver(text: str) -> tuple[str, int]:
    try:
        given = urlsplit(f"//{text}")
        return str(ip_address(given.hostname or "")), given.port or DNS_PORT
    except ValueError:
        raise ArgumentTypeError(
            "give an IP address, as in 192.0.2.1, 192.0.2.1:5353 or [2001:db8::1]"
        ) from None
