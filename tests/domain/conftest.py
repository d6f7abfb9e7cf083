import socketserver
import threading

import dns.message
import dns.rcode
import dns.resolver
import dns.rrset
import pytest


class StandIn(socketserver.BaseRequestHandler):
    """Answers from `server.zone`: a name's TXT records, or "timeout" or "servfail"."""

    def handle(self):
        data, connection = self.request
        query = dns.message.from_wire(data)
        name = query.question[0].name
        response = dns.message.make_response(query)
        records = self.server.zone.get(name.to_text(omit_final_dot=True))
        if records == "timeout":
            return
        if records in (None, "servfail"):
            response.set_rcode(dns.rcode.SERVFAIL if records else dns.rcode.NXDOMAIN)
        elif records:
            texts = [" ".join(f'"{r[at : at + 255]}"' for at in range(0, len(r), 255)) for r in records]
            response.answer.append(dns.rrset.from_text_list(name, 60, "IN", "TXT", texts))
        connection.sendto(response.to_wire(max_size=4096), self.client_address)


@pytest.fixture(scope="module")
def resolver_for():
    with socketserver.UDPServer(("127.0.0.1", 0), StandIn) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()

        def serve(zone):
            server.zone = zone
            resolver = dns.resolver.Resolver(configure=False)
            resolver.port = server.server_address[1]
            resolver.nameservers = ["127.0.0.1"]
            resolver.lifetime = 0.5 if "timeout" in zone.values() else 10
            return resolver

        yield serve
        server.shutdown()
        thread.join()
