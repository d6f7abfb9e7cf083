"""The providers' HTTP APIs. They share no code with the adapters, so that each side checks the other."""

from notifications.simulator.dialects.base import Dialect
from notifications.simulator.dialects.resend import Resend
from notifications.simulator.dialects.twilio import Twilio

DIALECTS: dict[str, type[Dialect]] = {
    "resend": Resend,
    "twilio": Twilio,
}
