"""`EMAIL_BACKEND = "notifications.mail.EmailBackend"` sends Django's own mail through the ledger."""

from notifications.mail.backend import EmailBackend, MailNotStored
from notifications.mail.reading import KEY_HEADER, MailRefused

__all__ = ["KEY_HEADER", "EmailBackend", "MailNotStored", "MailRefused"]
