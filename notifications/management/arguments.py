"""Options that several subcommands share."""

import getpass
import json
from argparse import ArgumentParser, Namespace

from django.core.management.base import OutputWrapper
from django.core.serializers.json import DjangoJSONEncoder

from notifications.conf import settings
from notifications.ledger.audit import Staff


def add_regions(parser: ArgumentParser) -> None:
    parser.add_argument("--region", action="append", help="only this region; by default all")


def chosen_regions(options: Namespace) -> dict[str, str]:
    """Each chosen region with its database alias."""
    return {region: settings().database_of(region) for region in options.region or settings().regions}


def add_reason(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--reason", default="", help="why, for the audit log; required unless it is a dry run"
    )
    parser.add_argument("--by", help="who, for the audit log; by default the system user")


def staff_of(options: Namespace) -> Staff:
    return Staff(options.by or getpass.getuser(), options.reason)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def write_json(out: OutputWrapper, value: object) -> None:
    out.write(json.dumps(value, indent=2, cls=DjangoJSONEncoder))
