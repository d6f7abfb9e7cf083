"""The actions of `notifications templates` that choose and compare versions."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import asdict

from django.core.management.base import OutputWrapper

from notifications.ledger.audit import Staff
from notifications.management.arguments import Actions, add_action, add_json, add_reason, staff_of
from notifications.management.output import write_json
from notifications.management.regions import add_regions, chosen_regions, in_each_region
from notifications.notification_types import templated_types
from notifications.operations import rollouts
from notifications.policy.rollouts import Figures
from notifications.reports.rollouts import RolloutReport, rollout_report

Move = Callable[[str, Staff, Namespace], str]


def add_rollout_actions(actions: Actions) -> None:
    def add_move(name: str, move: Move) -> ArgumentParser:
        parser = add_action(actions, name, move)
        parser.set_defaults(act=_move_everywhere, move=move)
        parser.add_argument("type")
        add_reason(parser)
        add_regions(parser)
        return parser

    rollout = add_move("rollout", _roll_out)
    rollout.add_argument("number", type=version, metavar="version")
    rollout.add_argument("--percent", type=percentage, help="of recipients, always the same ones")
    rollout.add_argument("--to", action="append", default=[], metavar="ID,ID", help="these recipients too")
    add_move("promote", _promote)
    add_move("rollback", _roll_back).add_argument("number", type=version, metavar="version", nargs="?")
    add_move("retire", _retire).add_argument("number", type=version, metavar="version")

    status = add_action(actions, "status", _status)
    status.add_argument("type", nargs="?")
    add_json(status)
    add_regions(status)


def version(text: str) -> int:
    return int(text.lower().removeprefix("v"))


def percentage(text: str) -> int:
    return int(text.removesuffix("%"))


def _move_everywhere(options: Namespace, out: OutputWrapper) -> None:
    staff = staff_of(options)
    in_each_region(options, out, lambda using: [options.move(using, staff, options)], everywhere=True)


def _roll_out(using: str, staff: Staff, options: Namespace) -> str:
    """Give a version to a share or a list of recipients. Run it again to widen."""
    cohort = ",".join(options.to).split(",")
    before = rollout_report(using, options.type)
    if before.candidate_version == options.number and not before.halted_because:
        rollouts.widen(using, staff, options.type, percent=options.percent, cohort=cohort)
    else:
        rollouts.start_rollout(
            using, staff, options.type, options.number, percent=options.percent or 0, cohort=cohort
        )
    return _headline(rollout_report(using, options.type))


def _promote(using: str, staff: Staff, options: Namespace) -> str:
    """Give the version that is being rolled out to everyone."""
    return f"New {options.type} intents get v{rollouts.promote(using, staff, options.type)}."


def _roll_back(using: str, staff: Staff, options: Namespace) -> str:
    """End the rollout, or go back to an earlier version."""
    active = rollouts.roll_back(using, staff, options.type, options.number)
    return f"New {options.type} intents get v{active}. Existing ones keep their version until reissued."


def _retire(using: str, staff: Staff, options: Namespace) -> str:
    """Bar a version that nothing needs any more, so that its files can be deleted."""
    rollouts.retire(using, staff, options.type, options.number)
    if options.number == templated_types()[options.type].version:
        return f"{options.type} v{options.number} is retired. Declare the active version before deleting it."
    return f"{options.type} v{options.number} is retired. Delete its files once its receipts are in."


def _status(options: Namespace, out: OutputWrapper) -> None:
    """Show each version's figures side by side."""
    names = [options.type] if options.type else sorted(templated_types())
    regions = chosen_regions(options)
    reports = [(region, rollout_report(using, name)) for region, using in regions.items() for name in names]
    if options.json:
        write_json(out, [_as_json(region, report) for region, report in reports])
        return
    for region, report in reports:
        out.write((f"{region}: " if len(regions) > 1 else "") + _headline(report))
        columns = [name.replace("_", " ") for name in (*Figures._fields, "unsent")]
        out.write(" " * 18 + "".join(f"{name:>{len(name) + 4}}" for name in columns))
        for row in report.versions:
            counts = zip(columns, (*row.figures, row.unsent), strict=True)
            cells = "".join(f" {count:>{len(name) + 3},}" for name, count in counts)
            out.write(f"  v{row.version:<5}{row.role:<10}{cells}" + ("" if row.on_disk else "  not on disk"))


def _as_json(region: str, report: RolloutReport) -> dict[str, object]:
    versions = [asdict(row) | {"figures": row.figures._asdict()} for row in report.versions]
    return {"region": region, **asdict(report), "versions": versions}


def _headline(report: RolloutReport) -> str:
    line = f"{report.type}: v{report.active_version} is active."
    if report.halted_because:
        line += f" v{report.candidate_version} halted: {report.halted_because}."
    elif report.candidate_version:
        listed = f" and to {report.cohort_size:,} listed" if report.cohort_size else ""
        line += f" v{report.candidate_version} goes to {report.percent}% of recipients{listed}."
    return f"{line} Counted since {report.started_at:%Y-%m-%d %H:%M} UTC." if report.started_at else line
