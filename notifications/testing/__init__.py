"""For the host project's own tests. Nothing here reaches a broker, the network or a real provider."""

from notifications.testing.assertions import assert_not_notified, assert_notified
from notifications.testing.sandbox import Sandbox, drain

__all__ = ["Sandbox", "assert_not_notified", "assert_notified", "drain"]
