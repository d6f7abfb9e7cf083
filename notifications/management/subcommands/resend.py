"""Send one intent again, to a corrected address if you give one."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import OutputWrapper

from notifications.exceptions import ActionRefused
from notifications.management.arguments import add_reason, named, staff_of
from notifications.management.regions import add_regions, one_database
from notifications.models import Intent
from notifications.operations.resending import may_have_arrived, obstacle_to_resend, resend


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", type=int, help="the intent's id")
    parser.add_argument("--address", type=named, help="instead of the first one's")
    parser.add_argument("--anyway", action="store_true", help="even though the first may have arrived")
    add_reason(parser)
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    using, staff = one_database(options), staff_of(options)
    first = Intent.objects.using(using).filter(pk=options.id).first()
    if first and may_have_arrived(first) and not (options.anyway or obstacle_to_resend(first)):
        raise ActionRefused("The first may have arrived. Add --anyway to send a second copy.")
    second = resend(using, staff, options.id, address=options.address)
    out.write(
        f"Resending as intent {second.pk}."
        if second.created
        else f"Nothing more was sent: it was already resent, as intent {second.pk}."
    )
