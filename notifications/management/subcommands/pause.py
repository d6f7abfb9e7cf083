"""Stop a queue, or part of its work, until it is resumed. Intake goes on recording."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import OutputWrapper

from notifications.management.arguments import add_reason, staff_of
from notifications.management.regions import add_regions, in_each_region
from notifications.management.scopes import add_scope, describe_hold, given
from notifications.operations.pausing import pause
from notifications.states import Queue


def add_arguments(parser: ArgumentParser) -> None:
    add_scope(parser)
    parser.add_argument("--ahead", action="store_true", help="allow a batch or cohort with no intents yet")
    add_reason(parser)
    add_regions(parser)


def handle(options: Namespace, out: OutputWrapper) -> None:
    staff = staff_of(options)

    def act(using: str) -> list[str]:
        hold = pause(using, staff, **given(options), ahead=options.ahead)
        caveat = ["Retries and replays go on. Leave out --queue to stop them too."]
        return [
            f"Paused. {describe_hold(hold)}",
            *(caveat if hold.queue in (Queue.SEND, Queue.RELAY) else ()),
        ]

    in_each_region(options, out, act)
