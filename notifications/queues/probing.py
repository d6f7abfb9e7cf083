"""Asking the broker directly, for when the heartbeats cannot say who has stopped."""

from kombu.exceptions import ChannelError

from notifications.exceptions import BrokerUnavailable
from notifications.queues.app import broker_settings, build_app, queue_name

TIMEOUT = 1  # seconds: a person is waiting for the page


def messages_waiting(region: str, queue: str) -> int:
    """How many messages no worker has taken from that queue."""
    if not broker_settings(region)["broker_url"]:
        raise BrokerUnavailable("no broker is set")
    with build_app(region) as app:
        connection = app.connection_for_read(
            connect_timeout=TIMEOUT,
            transport_options={"socket_timeout": TIMEOUT, "socket_connect_timeout": TIMEOUT},
        )
        try:
            connection.ensure_connection(max_retries=0)
            declared = connection.default_channel.queue_declare(queue_name(region, queue), passive=True)  # type: ignore[attr-defined]
        except ChannelError:
            return 0  # in Redis an empty queue does not exist
        except Exception as error:  # each transport has errors of its own, and their text may hold the URL
            raise BrokerUnavailable(type(error).__name__) from None
        finally:
            connection.collect()
    return int(declared.message_count)
