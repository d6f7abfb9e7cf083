"""Show a type's messages with sample data. Nothing is sent."""

from argparse import ArgumentParser, Namespace

from django.core.management.base import CommandError, OutputWrapper

from notifications.catalog import get_type
from notifications.conf import settings
from notifications.messages import Email, Sms
from notifications.rendering import measure_sms
from notifications.rendering.previews import previews
from notifications.states import Channel


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("type", help="a notification type, such as new_order")
    parser.add_argument("--version", type=int, help="default: the one that the type declares")
    parser.add_argument("--locale", help="the recipient's; default: DEFAULT_LOCALE")
    parser.add_argument("--channel", choices=[channel.value for channel in Channel], default="")
    parser.add_argument(
        "--sample", help="'sample 1' and so on, typical, longest or sparse; default: the first"
    )
    parser.add_argument("--html", action="store_true", help="print only the email's HTML, to save and open")


def handle(options: Namespace, out: OutputWrapper) -> None:
    kind = get_type(options.type)
    version = kind.version if options.version is None else options.version
    channel = Channel.EMAIL if options.html else options.channel
    found = list(
        previews(kind, version=version, locale=options.locale or settings().default_locale, channel=channel)
    )
    if not found:
        raise CommandError(f"{kind.name} v{version} has no {channel or 'email or sms'} templates.")
    labels = list(dict.fromkeys(preview.sample for preview in found))
    if (label := options.sample or labels[0]) not in labels:
        raise CommandError(f"No sample is named {label!r}. The samples: {', '.join(labels)}.")
    for preview in (preview for preview in found if preview.sample == label):
        if preview.message is None:
            raise CommandError(preview.fault)
        if options.html:
            out.write(_html(preview.message))
        else:
            out.write(f"== {kind.name} v{version}, {preview.channel}, {preview.message.locale}, {label} ==")
            out.write(f"{_plain(preview.message).rstrip()}\n\n")


def _html(message: Email | Sms) -> str:
    if not isinstance(message, Email) or not message.html:
        raise CommandError("This email has no HTML part.")
    return message.html


def _plain(message: Email | Sms) -> str:
    if isinstance(message, Sms):
        size = measure_sms(message.text)
        return f"Encoding: {size.encoding}\nSegments: {size.segments}\n\n{message.text}"
    headers = [
        ("From", f"{message.sender.name} <{message.sender.address}>".strip()),
        ("Subject", message.subject),
        *message.headers,
        *(("Attachment", file.filename) for file in message.attachments),
    ]
    return "".join(f"{name}: {value}\n" for name, value in headers) + f"\n{message.text}"
