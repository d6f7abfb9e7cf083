"""The demo's orders, and what became of them according to the ledger."""

import time
from collections import Counter
from decimal import Decimal
from itertools import cycle

from django.contrib.auth.models import User
from django.core.management import call_command
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from config.embedded.process import ServerError
from marketplace_stub.models import Listing, Order, Seller
from notifications.api import Explanation, explain
from notifications.simulator import Fate, Simulator

ORDINARY_ORDERS = 32
PATIENCE = 90  # seconds
TITLES = [
    "Harbour at dusk",
    'Walnut tray, 12"',
    "Linen apron",
    "Stoneware mug",
    "Bergsee im Nebel",
    "Wool blanket",
]
# What the simulator does to these sellers' messages: the email's fate, the SMS's, and the channel to show.
MISHAPS = {
    "A bounce": (Fate.HARD_BOUNCE, Fate.DELIVERED, "email"),
    "A retry after a 429": (Fate.RATE_LIMITED_ONCE, Fate.DELIVERED, "email"),
    "A lost reply, reconciled": (Fate.REPLY_LOST_ONCE, Fate.DELIVERED, "email"),
    "A receipt outstanding": (Fate.DELIVERED, Fate.NO_RECEIPT, "sms"),
}


def prepare(username: str, password: str) -> None:
    call_command("migrate", verbosity=0)
    user, _ = User.objects.get_or_create(username=username, defaults={"is_staff": True, "is_superuser": True})
    user.set_password(password)
    user.save()


def tell(console: Console, simulator: Simulator) -> None:
    orders, mishaps = _place_orders()
    console.print(f"Placed {len(orders)} orders through the save hook")
    outcomes = _wait_for_outcomes(console, orders)

    table = Table("Channel", "State", "Reason", "Intents", title="What became of them", title_justify="left")
    counts = Counter((item.channel, item.state, item.reason) for items in outcomes.values() for item in items)
    for group, count in sorted(counts.items()):
        table.add_row(*group, str(count))
    console.print(table)
    for title, (order, channel) in mishaps.items():
        [item] = [item for item in outcomes[order] if item.channel == channel]
        console.print(f"\n[bold]{title}[/] (manage.py notifications explain {order.event})")
        console.print(
            f"  {item.verdict}", *(f"    {entry.text}" for entry in item.timeline[1:]), sep="\n", markup=False
        )
    duplicates = simulator["resend"].duplicates + simulator["twilio"].duplicates
    console.print(f"\nDuplicates, as the simulated providers counted: {duplicates}")


def _place_orders() -> tuple[list[Order], dict[str, tuple[Order, str]]]:
    # The last run's bounce suppressed its address, so each run has addresses of its own.
    run = Seller.objects.count()
    titles, locales = cycle(TITLES), cycle(["en", "en", "de"])

    def listing(number: int, email: str, phone: str) -> Listing:
        name = f"Studio {run + number}"
        seller = Seller.objects.create(
            name=name, email=email, phone=phone, wants_sms=True, locale=next(locales)
        )
        return Listing.objects.create(seller=seller, title=next(titles), price=Decimal(19 + 6 * number))

    ordinary = [
        listing(number, f"studio{run + number}@example.com", f"+1415555{(run + number) % 10_000:04}")
        for number in range(8)
    ]
    orders = [
        Order.objects.create(listing=ordinary[number % len(ordinary)]) for number in range(ORDINARY_ORDERS)
    ]
    mishaps = {}
    for number, (title, (email_fate, sms_fate, channel)) in enumerate(MISHAPS.items(), len(ordinary)):
        email = email_fate.address.replace("@", f"+{run}@")
        orders.append(Order.objects.create(listing=listing(number, email, sms_fate.number)))
        mishaps[title] = (orders[-1], channel)
    return orders, mishaps


def _wait_for_outcomes(console: Console, orders: list[Order]) -> dict[Order, list[Explanation]]:
    outcomes: dict[Order, list[Explanation]] = {}
    give_up_at = time.monotonic() + PATIENCE
    with Progress(console=console) as progress:
        task = progress.add_task("Sending and polling", total=len(orders))
        while unsettled := [order for order in orders if order not in outcomes]:
            if time.monotonic() > give_up_at:
                raise ServerError(f"{len(unsettled)} orders did not settle. See the logs in .demo/.")
            time.sleep(0.5)
            for order in unsettled:
                found = explain(order.event)
                if all(_has_settled(order, item) for item in found):
                    outcomes[order] = found
                    progress.advance(task)
    return outcomes


def _has_settled(order: Order, item: Explanation) -> bool:
    if item.state == "submitted":
        never_confirmed = item.channel == "sms" and order.listing.seller.phone == Fate.NO_RECEIPT.number
        return never_confirmed and sum(entry.kind == "observation" for entry in item.timeline) > 1
    return item.state not in ("pending", "queued", "sending", "retrying", "unknown")
