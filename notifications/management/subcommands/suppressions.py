"""Import, export, add and lift suppressions."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from django.core.management.base import CommandError, OutputWrapper
from django.utils import timezone

from notifications.addresses import read_address
from notifications.files.suppressions import read_suppressions
from notifications.files.times import read_time
from notifications.ledger.suppressions import in_force, in_force_for
from notifications.management.arguments import add_action, add_actions, add_reason, staff_of
from notifications.management.imports import ImportReport, add_import_arguments
from notifications.management.output import reading_progress
from notifications.management.regions import add_one_region, one_database
from notifications.operations import suppressions
from notifications.states import MARKETING_ONLY, SuppressionReason

_KINDS = [kind.value for kind in SuppressionReason]


def add_arguments(parser: ArgumentParser) -> None:
    actions = add_actions(parser)
    load = add_action(actions, "import", _import)
    add_import_arguments(load)
    load.add_argument("--as", dest="kind", choices=_KINDS, help="for rows that do not say what they are")

    export = add_action(actions, "export", _export)
    export.add_argument("file", nargs="?", default="-", help="by default standard output")
    add_reason(export, "export from the command line")
    add_one_region(export)

    add, lift = add_action(actions, "add", _add), add_action(actions, "lift", _lift)
    add.add_argument(
        "--as", dest="kind", choices=_KINDS, default=SuppressionReason.MANUAL, help="by default manual"
    )
    add.add_argument("--until", default="", help="a date or time, in UTC unless it names a zone")
    for action in (add, lift):
        action.add_argument("address", help="an email address or phone number")
        add_reason(action)
        add_one_region(action)


def handle(options: Namespace, out: OutputWrapper) -> None:
    options.act(options, out)


def _import(options: Namespace, out: OutputWrapper) -> None:
    """Load another provider's export, or a list of addresses. It is safe to run again."""
    report = ImportReport(out)
    kind = SuppressionReason(options.kind) if options.kind else None
    rows = read_suppressions(options.file, kind, progress=reading_progress(out))
    imported = suppressions.import_suppressions(one_database(options), staff_of(options), rows, report.remark)
    report.finish(imported)


def _export(options: Namespace, out: OutputWrapper) -> None:
    """Write those in force as CSV."""
    using = one_database(options)
    lines = suppressions.export_suppressions(using, staff_of(options))
    if options.file == "-":
        for line in lines:
            out.write(line, ending="")
        return
    try:
        with Path(options.file).open("w", encoding="utf-8", newline="") as file:
            file.writelines(lines)
    except OSError as error:
        raise CommandError(f"Cannot write {options.file!r}: {error.strerror}.") from None
    erased = in_force(using, timezone.now()).filter(address="").count()
    out.write(
        f"Wrote {options.file}." + (f" Left out, as their address is erased: {erased:,}." if erased else "")
    )


def _add(options: Namespace, out: OutputWrapper) -> None:
    """Stop sending to an address."""
    added = suppressions.add_suppression(
        one_database(options),
        staff_of(options),
        options.address,
        kind=SuppressionReason(options.kind),
        expires_at=read_time(options.until),
    )
    scope = "Marketing" if added.reason in MARKETING_ONLY else "Everything"
    until = f" until {added.expires_at:%Y-%m-%d %H:%M} UTC" if added.expires_at else ""
    out.write(f"{scope} to this address is suppressed{until} ({added.reason}).")


def _lift(options: Namespace, out: OutputWrapper) -> None:
    """Lift an address's bounces and manual suppressions."""
    using = one_database(options)
    out.write(f"Lifted {suppressions.lift_suppression(using, staff_of(options), options.address)}.")
    for left in in_force_for(using, read_address(options.address)[1], timezone.now()):
        out.write(f"Still in force, as only the recipient can undo it: {left.reason}.")
