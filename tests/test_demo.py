"""`make demo`, in a copy of the project so that it cannot disturb a demo that is running."""

import re
import shutil
import signal
import socket
import subprocess
import sys
from base64 import b64encode
from contextlib import ExitStack, suppress
from itertools import takewhile
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest

PARTS = ("config", "marketplace_stub", "notifications", "templates")


@pytest.fixture
def checkout(settings, tmp_path):
    copy = tmp_path / "a shop with spaces"
    for part in PARTS:
        shutil.copytree(settings.BASE_DIR / part, copy / part)
    shutil.copy(settings.BASE_DIR / "manage.py", copy)
    yield copy
    if (data := copy / ".demo/postgres/data").is_symlink():
        shutil.rmtree(data.resolve())


def get(url, **headers):
    with build_opener(ProxyHandler({})).open(Request(url, headers=headers), timeout=20) as response:
        return response.read().decode()


@pytest.mark.full
def test_the_demo_tells_its_story_twice_copes_with_busy_ports_and_leaves_no_process(checkout):
    command = [sys.executable, "-u", "-m", "marketplace_stub.demo"]
    with ExitStack() as stack:
        with suppress(OSError):  # already busy, which is the point
            stack.enter_context(socket.create_server(("127.0.0.1", 8000)))
        as_background_job = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *command]
        demo = stack.enter_context(
            subprocess.Popen(as_background_job, cwd=checkout, stdout=subprocess.PIPE, text=True)
        )
        stack.callback(demo.terminate)
        output = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
        family = psutil.Process(demo.pid).children(recursive=True)
        admin, flower = re.findall(r"http://\S+", output)
        login = b64encode(f"demo:{output.split()[-1]}".encode()).decode()
        assert "Log in" in get(admin)
        assert "notifications.send" in get(f"{flower}api/workers?refresh=1", Authorization=f"Basic {login}")
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
    assert not psutil.wait_procs(family, timeout=5)[1]

    again = subprocess.run(
        [*command, "--exit"], cwd=checkout, capture_output=True, text=True, check=True
    ).stdout
    for story in (output, again):
        assert re.search(r"email +│ delivered +│ +│ 35", story)
        for told in (
            "bounced",
            "asked us to slow down",
            "outcome unknown",
            "a receipt is awaited",
            "counted: 0",
        ):
            assert told in story
