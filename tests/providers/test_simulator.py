import json
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from notifications.simulator import Account, Answer, Fate, Simulator
from notifications.states import Cause, Outcome
from notifications.testing.conformance import WEBHOOK_URL
from tests.providers.accounts import rig_for, run


def call(url, document=None):
    data = None if document is None else json.dumps(document).encode()
    with build_opener(ProxyHandler({})).open(url, data, timeout=10) as reply:
        return json.load(reply)


def test_a_reserved_address_trips_once_for_each_message():
    account, address = Account("a"), Fate.RATE_LIMITED_ONCE.address.replace("@", "+tag@")
    answers = [account.judge(address, reference) for reference in "aab"]
    assert answers == [Answer.RATE_LIMIT, Answer.ACCEPT, Answer.RATE_LIMIT]


def test_a_seeded_share_of_faults_repeats():
    def answers():
        account = Account("a")
        account.set_fault(Answer.RESET, share=0.3, seed=5)
        return [account.judge("ann@example.com") for _ in range(200)]

    first = answers()
    assert first == answers()
    assert 40 < first.count(Answer.RESET) < 80


def test_a_quota_refuses_the_excess_and_the_peak_shows_it():
    account = Account("a")
    account.quota = 3
    assert [account.judge("ann@example.com") for _ in range(5)].count(Answer.RATE_LIMIT) == 2
    assert account.stats()["peak_per_second"] == 5


def test_two_accounts_of_a_kind_fail_and_count_apart():
    with Simulator({"first": "twilio", "second": "twilio"}, keep_payloads=False) as simulator:
        first, second = rig_for(simulator, "first"), rig_for(simulator, "second")
        message = first.message()
        call(f"{simulator.control_url}/accounts/first", {"fault": "down"})
        assert run(first, first.send(message)).cause is Cause.PROVIDER_DOWN
        run(second, second.send(message))
        run(second, second.send(message))
        call(f"{simulator.control_url}/accounts/first", {"fault": None})
        assert run(first, first.send(message)).outcome is Outcome.ACCEPTED
        stats = call(f"{simulator.control_url}/stats")
        assert [(one["accepted"], one["duplicates"]) for one in stats.values()] == [(1, 0), (2, 1)]
        [shown] = call(f"{simulator.control_url}/accounts/first/received")
        assert (shown["reference"], shown["payload"]) == (message.reference, None)
        call(f"{simulator.control_url}/reset", {})
        assert simulator["second"].received == []


def test_a_bad_control_request_is_refused():
    with Simulator({"a": "resend"}) as simulator, pytest.raises(HTTPError, match="400") as refusal:
        call(f"{simulator.control_url}/accounts/a", {"latency": -1})
    refusal.value.close()


def test_receipts_are_posted_once():
    with Simulator({"resend": "resend", "shop": "resend"}) as simulator:
        rig, shop = rig_for(simulator, "resend"), simulator.provider("shop")["OPTIONS"]["base_url"]
        simulator.set_reply("shop", 200, {})
        run(rig, rig.send(rig.message(Fate.COMPLAINT)))
        assert len(simulator.receipts("resend", WEBHOOK_URL)) == 2
        assert simulator.post_receipts("resend", shop) == {200: 2}
        assert simulator.post_receipts("resend", shop) == {}


def test_the_process_announces_its_ports_and_ends_on_sigterm():
    command = [sys.executable, "-m", "notifications.simulator", "main=resend", "smtp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            announced = json.loads(process.stdout.readline())
            assert list(announced["ports"]) == list(call(f"{announced['control']}/stats")) == ["main", "smtp"]
        finally:
            process.terminate()
    assert process.returncode == 0
