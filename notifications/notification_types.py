"""The built-in types. Their messages arrive already written, so they have no templates."""

from datetime import timedelta

from notifications.catalog import NotificationType, RetryPolicy, declared_types
from notifications.states import Channel

# Urgent, because a password reset must not wait behind a bulk import.
DJANGO_MAIL = NotificationType("django_mail", urgent=True)

# It expires, so that a test nobody is watching any more does not go out when workers start.
OPERATOR_TEST = NotificationType(
    "operator_test",
    channels=list(Channel),
    urgent=True,
    lawful_basis="legitimate_interest",
    retry=RetryPolicy(attempts=3),
    expires_after=timedelta(minutes=10),
    on_unknown="review",
)

WRITTEN_TYPES = frozenset({DJANGO_MAIL.name, OPERATOR_TEST.name})


def templated_types() -> dict[str, NotificationType]:
    """The host's own types: those that have templates, and that `notify` takes."""
    return {name: kind for name, kind in declared_types().items() if name not in WRITTEN_TYPES}
