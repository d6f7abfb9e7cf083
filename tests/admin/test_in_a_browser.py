import socket

import pytest

from marketplace_stub.models import Listing, Order, Seller
from notifications.api import notify_many
from notifications.simulator import Fate
from tests.admin.site import url
from tests.shop import count, order_notice

pytestmark = pytest.mark.full


def click(page, name, role="link"):
    page.get_by_role(role, name=name, exact=True).first.click()


def submit(page, button, reason):
    page.get_by_label("Reason", exact=True).fill(reason)
    click(page, button, "button")


def sees(page, text):
    page.get_by_text(text).first.wait_for()


def test_support_finds_why_an_order_was_not_announced_and_resends_it(browser, pipeline, simulator):
    seller = Seller.objects.create(name="Ann", email=Fate.BAD_ADDRESS.address)
    listing = Listing.objects.create(seller=seller, title="<i>Harbour</i> at dusk", price=49)
    Order.objects.create(pk=8421, listing=listing)
    workers = pipeline("smtp")
    workers.drain()
    page = browser("sam", "Support")

    click(page, "Intents")
    page.get_by_role("searchbox").fill("Order #8421")
    page.keyboard.press("Enter")
    sees(page, "The email failed: the address does not exist.")
    click(page, "Timeline of intent " + page.url.partition("%3A")[2].partition(".")[0])
    sees(page, "Attempt 1 to smtp")
    assert Fate.BAD_ADDRESS.address not in page.content()

    submit(page, "Reveal", "ticket 4411")
    sees(page, Fate.BAD_ADDRESS.address)
    page.frame_locator("iframe").get_by_text("<i>Harbour</i> at dusk").last.wait_for()
    click(page, "Show its peers")
    sees(page, "1 bounced")
    click(page, "Back to its timeline")

    click(page, "Resend…")
    page.get_by_label("Corrected address").fill("ann@example.com")
    page.get_by_label("Reason").fill("typo in the address")
    page.get_by_role("button", name="Resend").dblclick()
    sees(page, "Sent again in place of intent")
    workers.drain()
    page.goto("/admin/marketplace_stub/order/8421/change/")
    sees(page, "The email was accepted by smtp")
    assert [received.destination for received in simulator["smtp"].received] == ["ann@example.com"]


def test_on_call_stops_a_bad_batch_and_loses_nothing(browser, pipeline, simulator):
    notify_many(map(order_notice, range(5)), batch="import-814")
    workers, page = pipeline("smtp"), browser("kim", "On-call")

    page.goto(url("batch", id="import-814"))
    click(page, "Pause this batch…")
    submit(page, "Pause", "wrong prices")
    click(page, "Dashboard")
    sees(page, "sending, batch import-814.")
    notify_many([order_notice(99)])
    workers.drain()
    assert len(simulator["smtp"].received) == 1

    page.goto(url("batch", id="import-814"))
    click(page, "Act in bulk…")
    click(page, "Dry run", "button")
    sees(page, "5 of 10 would change")
    submit(page, "Quarantine 5 intents", "wrong prices")
    sees(page, "5 of 10 changed")
    click(page, "Resume…")
    submit(page, "Resume", "set aside")
    sees(page, "Nothing is paused.")
    workers.drain()
    assert len(simulator["smtp"].received) == 1

    click(page, "Review")
    click(page, "Replay…")
    click(page, "Dry run", "button")
    submit(page, "Replay 5 intents", "the prices were right")
    sees(page, "5 of 5 changed")
    workers.drain()
    assert len(simulator["smtp"].received) == count(state="submitted") == 6
    click(page, "Audit log")
    sees(page, "the prices were right")


def test_a_framed_email_runs_nothing_and_fetches_nothing(browser, template_dir, configure):
    with socket.create_server(("127.0.0.1", 0)) as remote:
        there = f"http://127.0.0.1:{remote.getsockname()[1]}/"
        (template_dir / "new_order/v1/en/email.html").write_text(
            f'<p>Calm</p><img src="{there}"><link rel="stylesheet" href="{there}">'
            "<script>document.body.textContent = 'Ran'</script>"
        )
        configure(TEMPLATE_DIRS=[template_dir])
        page = browser("kim", "On-call")
        page.goto(url("preview", "new_order"))
        frame = page.frame_locator("iframe")
        frame.get_by_text("Calm").wait_for()

        remote.setblocking(False)
        with pytest.raises(BlockingIOError):
            remote.accept()
