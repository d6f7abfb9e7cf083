"""The systems that watch us, and the personal data that must reach none of them."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client.parser import text_string_to_metric_families
from sentry_sdk.envelope import Envelope

from notifications.providers.resend import Resend

TOKEN = "a token for tests"
# Built at run time, as Sentry and tracebacks rightly show lines of source.
MARK = "zebra" + "finch"
ADDRESS, PHONE, BODY = f"{MARK}@example.com", "+1415555" + "0177", f"Portrait of a {MARK}"


def leaks(text):
    return [line for line in text.splitlines() if MARK in line.lower() or PHONE[2:] in line]


class Metrics(list):
    def total(self, name, **labels):
        values = [
            sample.value
            for sample in self
            if sample.name == f"notifications_{name}" and labels.items() <= sample.labels.items()
        ]
        assert values, f"no sample of {name} has {labels}"
        return sum(values)


def parse_metrics(text):
    return Metrics(sample for family in text_string_to_metric_families(text) for sample in family.samples)


class SentryStandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Ingest)
        self.dsn = f"http://key@127.0.0.1:{self.server_port}/1"
        self.bodies = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def text(self):
        return b"\n".join(self.bodies).decode()

    @property
    def events(self):
        return [event for body in self.bodies if (event := Envelope.deserialize(body).get_event())]


class _Ingest(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(gzip.decompress(body) if self.headers["Content-Encoding"] else body)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class Careless(Resend):
    """An adapter whose errors quote the message."""

    def build(self, message):
        payload = super().build(message)
        if b"unbuildable" in payload:
            raise ValueError(payload)
        return payload

    async def send(self, message, payload, still_ours):
        if b"unsendable" in payload:
            raise RuntimeError(payload)
        return await super().send(message, payload, still_ours)
