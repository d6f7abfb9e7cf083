"""Sending messages unlike those of the main benchmark, beside post_office with the same finished emails."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from random import Random

from django.core.files.base import ContentFile
from django.core.mail import EmailMultiAlternatives
from post_office import mail as post_office_mail

from benchmarks.harness import orders
from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import Ours, PostOffice, written_for_post_office
from benchmarks.harness.table import Table
from benchmarks.send import drain
from notifications.api import Notice, notify_many
from notifications.mail import EmailBackend

SIZE = 5000
LOCALES = ("en", "de", "de-CH", "pt-BR", "ja", "ar-EG", "hi-IN", "fr")
ZONES = ("Europe/Berlin", "Asia/Tokyo", "America/Sao_Paulo", "Africa/Cairo", "Asia/Kolkata")
CURRENCIES = ("EUR", "USD", "JPY", "KWD", "INR", "BRL", "CHF")
NAMES = ("山田 花子の工房", "Мастерская «Берёза»", "ورشة النخيل", "कुम्हार की दुकान", "Zoë’s 🌿 Studio")
LONG_TEXT = "港の夕暮れを描いた手摺りの木版画。" * 3000
INVOICE = Random(1).randbytes(200_000)


def mixed_notice(number: int) -> Notice:
    notice, name = orders.notice(number), NAMES[number % len(NAMES)]
    notice.to.name, notice.to.locale = name, LOCALES[number % len(LOCALES)]
    notice.to.timezone = ZONES[number % len(ZONES)]
    if number % 3 == 0:
        notice.type = "seller_welcome"
    title, currency = f"{name} {number} " * 8, CURRENCIES[number % len(CURRENCIES)]
    notice.context = orders.context(number) | {
        "seller_name": name,
        "listing_title": title,
        "currency": currency,
    }
    return notice


def take_in_mixed(numbers: range) -> None:
    notify_many(map(mixed_notice, numbers))


def take_in_written(text: str, attachment: bytes, numbers: range) -> None:
    emails = []
    for number in numbers:
        subject, plain, html = orders.written(number)
        emails.append(
            EmailMultiAlternatives(subject, plain + text, "orders@example.com", [orders.address(number)])
        )
        emails[-1].attach_alternative(html, "text/html")
        if attachment:
            emails[-1].attach("invoice.pdf", attachment, "application/pdf")
    EmailBackend().send_messages(emails)


def take_in_for_post_office(text: str, attachment: bytes, numbers: range) -> None:
    emails = [written_for_post_office(number) for number in numbers]
    for email in emails:
        email["message"] += text
        if attachment:  # which its `send_many` cannot take
            post_office_mail.send(**email, attachments={"invoice.pdf": ContentFile(attachment)})
    if not attachment:
        post_office_mail.send_many(emails)


@dataclass
class OursWith(Ours):
    take_in: Callable[[range], None]

    def enqueue(self, numbers: range) -> None:
        self.take_in(numbers)


@dataclass
class PostOfficeWith(PostOffice):
    take_in: Callable[[range], None]

    def enqueue(self, numbers: range) -> None:
        self.take_in(numbers)


def run(bench: Bench) -> Iterator[Table]:
    size = bench.options.size or SIZE
    cases = [
        ("in two types, eight locales and five scripts", 2 * size, take_in_mixed, ("", b"")),
        ("through the email backend", 2 * size, None, ("", b"")),
        ("with 150 KB of Japanese text, through the email backend", size // 4, None, (LONG_TEXT, b"")),
        ("with a 200 KB attachment, through the email backend", size // 4, None, ("", INVOICE)),
    ]
    for title, count, take_in, content in cases:
        contenders = (
            OursWith(100, take_in or partial(take_in_written, *content)),
            PostOfficeWith(4, 25, min(count, 4000), partial(take_in_for_post_office, *content)),
        )
        yield bench.compare(
            f"Draining {count:,} emails {title}",
            {str(contender): partial(drain, bench, contender, count, 0) for contender in contenders},
        )
