from notifications.providers.bridge import DjangoBridge
from notifications.simulator.dialects.resend import Resend
from notifications.testing.conformance import Conformance


class OwnDialect(Resend):
    adapter = "notifications.providers.resend.Resend"


class TestResendAsAUsersOwnAdapter(Conformance):
    kind = OwnDialect


class TestMailgun(Conformance):
    kind = "mailgun"


class TestPostmark(Conformance):
    kind = "postmark"


class TestSendGrid(Conformance):
    kind = "sendgrid"


class TestSes(Conformance):
    kind = "ses"


class TestTelnyx(Conformance):
    kind = "telnyx"


class TestTwilio(Conformance):
    kind = "twilio"


class TestSmtp(Conformance):
    kind = "smtp"


class TestDjangoBridge(Conformance):
    kind = "smtp"

    def make_provider(self, account):
        where = {name: account.options[name] for name in ("host", "port")}
        return DjangoBridge("django.core.mail.backends.smtp.EmailBackend", timeout=account.timeout, **where)
