"""The providers' HTTP APIs. They share no code with the adapters, so that each side checks the other."""

from notifications.simulator.dialects.base import Dialect
from notifications.simulator.dialects.mailgun import Mailgun
from notifications.simulator.dialects.postmark import Postmark
from notifications.simulator.dialects.resend import Resend
from notifications.simulator.dialects.sendgrid import SendGrid
from notifications.simulator.dialects.ses import Ses
from notifications.simulator.dialects.telnyx import Telnyx
from notifications.simulator.dialects.twilio import Twilio

DIALECTS: dict[str, type[Dialect]] = {
    "resend": Resend,
    "twilio": Twilio,
    "mailgun": Mailgun,
    "postmark": Postmark,
    "sendgrid": SendGrid,
    "ses": Ses,
    "telnyx": Telnyx,
}
