"""Remove now whatever has outlived its retention period. The maintenance queue also does this by itself."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from django.core.management.base import OutputWrapper
from django.utils import timezone

from notifications.management.arguments import add_json, add_reason, staff_of
from notifications.management.output import write_json
from notifications.management.regions import add_regions, ask_regions, fail_if_any
from notifications.operations.retention import Pruned, due_for_pruning, prune_all


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only count what would go")
    add_reason(parser)
    add_json(parser)
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    def run(using: str) -> Pruned:
        now = timezone.now()
        return due_for_pruning(using, now) if options.dry_run else prune_all(using, staff_of(options), now)

    regions, unreachable = ask_regions(options, run)
    if options.json:
        write_json(out, {region: asdict(pruned) for region, pruned in regions.items()})
    else:
        for region, pruned in regions.items():
            out.write(
                f"{region}: {'would remove' if options.dry_run else 'removed'} {pruned.ledger:,} intents, "
                f"the content of {pruned.content:,} more, {pruned.raw_payloads:,} raw payloads "
                f"and {pruned.other:,} other records."
            )
    fail_if_any(unreachable, "Run this again when it is back.")
