"""Errors. Their text reaches logs and Sentry, so it names keys and causes, never addresses or values."""


class NotificationsError(Exception):
    """Base of every error that we raise on purpose."""


class UnknownType(NotificationsError, LookupError):
    """No `NotificationType` of that name is declared."""


class UnknownRegion(NotificationsError, LookupError):
    """No region has that name or database alias."""


class InvalidAddress(NotificationsError, ValueError):
    """The text is not an email address or a phone number."""


class RenderError(NotificationsError):
    """This intent cannot be turned into a message, and trying again will not help."""


class VersionUnavailable(NotificationsError):
    """This process lacks the intent's template version, or holds other text under its number."""


class BrokerUnavailable(NotificationsError):
    """A message could not be published. Its rows are still in the database."""


class WebhookRefused(NotificationsError):
    """The request was not proven to come from the provider."""


class UnreadableInput(NotificationsError, ValueError):
    """A file or request body is malformed, ambiguous or past a limit."""


class ActionRefused(NotificationsError):
    """A staff action is not allowed as asked. The text says why, for the person who asked."""
