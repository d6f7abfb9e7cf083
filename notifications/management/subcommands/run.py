"""Run every queue's workers and beat in the foreground."""

from argparse import ArgumentParser, Namespace
from importlib import import_module

from django.core.management.base import CommandError, OutputWrapper

from notifications.management.regions import add_regions, chosen_regions
from notifications.queues.app import broker_settings
from notifications.queues.processes import Member, members, supervise
from notifications.states import ROLES


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        metavar="ROLE",
        help=f"run just these, of: {', '.join(ROLES)}",
    )
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    roles = [role for given in options.only or ROLES for role in given.split(",")]
    if unknown := set(roles) - set(ROLES):
        raise CommandError(f"--only takes {', '.join(ROLES)}, not {', '.join(sorted(unknown))}.")
    regions = chosen_regions(options)
    for region in regions:
        if not broker_settings(region)["broker_url"]:
            raise CommandError("There is no broker. Set NOTIFICATIONS['BROKER_URL'] or CELERY_BROKER_URL.")
    import_module("notifications.tasks")

    def announce(member: Member, pid: int | None) -> None:
        out.write(f"started {member.role} {member.number} in {member.region}, pid {pid}")
        out.flush()

    supervise(members(regions, roles), announce)
