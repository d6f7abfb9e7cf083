import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import pytest
import redis
from django.conf import settings
from redis.backoff import NoBackoff
from redis.retry import Retry

from config.embedded import programs
from config.embedded.demo import demo_environment
from config.embedded.process import LOOPBACK, Child, ServerError, free_port, is_listening
from config.embedded.servers import Postgres, Redis


def ping(url):
    with redis.Redis.from_url(url, socket_timeout=0.3, retry=Retry(NoBackoff(), 0)) as client:
        return client.ping()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_postgresql_keeps_its_data_in_a_private_folder_with_a_long_name_and_asks_for_its_password(tmp_path):
    server = Postgres(tmp_path / ("a long name with spaces " * 6) / "postgres")
    try:
        with server, psycopg.connect(server.create_database("shop")) as connection:
            connection.execute("CREATE TABLE orders AS SELECT 8421 AS id")
        with Postgres(server.directory) as again, psycopg.connect(again.url_of("shop")) as connection:
            assert connection.execute("SELECT id FROM orders").fetchall() == [(8421,)]
            assert connection.execute("SHOW fsync").fetchone() == ("on",)
            with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
                psycopg.connect(again.url, password="wrong")
    finally:
        server.remove()


def test_redis_asks_for_its_password_and_can_be_frozen_and_restarted_at_the_same_url():
    with Redis() as server:
        with pytest.raises(redis.AuthenticationError):
            ping(f"redis://{LOOPBACK}:{server.port}")
        server.freeze()
        with pytest.raises(redis.TimeoutError):
            ping(server.url)
        server.thaw()
        assert ping(server.url)
        url = server.url
        server.stop()
        assert not is_listening(server.port)
        server.start()
        assert ping(url)
    assert not server.directory.exists()


def test_a_server_whose_port_was_taken_before_its_first_start_picks_another():
    server = Redis()
    with socket.create_server((LOOPBACK, server.port)), server:
        assert ping(server.url)


def test_a_preferred_port_is_used_only_when_it_is_free():
    with socket.create_server((LOOPBACK, 0)) as listener:
        port = listener.getsockname()[1]
        assert free_port(port) != port
    assert free_port(port) == port


def test_nothing_is_left_when_the_owner_is_killed_even_with_a_server_frozen():
    script = """
from config.embedded.servers import Postgres, Redis
with Postgres(fsync=False) as postgres, Redis() as redis:
    redis.freeze()
    print(postgres.directory, (postgres.directory / "data").resolve(), redis.directory, sep="\\t", flush=True)
    input()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=settings.BASE_DIR,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as owner:
        folders = [Path(name) for name in owner.stdout.readline().strip().split("\t")]
        family = psutil.Process(owner.pid).children(recursive=True)
        assert {"postgres", "redis-server"} <= {process.name() for process in family}
        owner.send_signal(signal.SIGKILL)

    deadline = time.monotonic() + 30
    while any(map(is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert list(filter(is_alive, family)) == []
    assert [folder.exists() for folder in folders] == [False] * 3


def test_a_child_that_fails_to_start_is_reported_with_its_output(tmp_path):
    child = Child([sys.executable, "-c", "raise SystemExit('no such option')"], log=tmp_path / "log")

    with pytest.raises(ServerError, match="no such option"):
        child.wait_until(lambda: False)


def test_when_nothing_can_be_installed_the_error_names_the_commands(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EMBEDDED_CACHE", str(tmp_path / "file" / "cache"))
    monkeypatch.setenv("PATH", "")

    with pytest.raises(ServerError, match=r"apt install redis-server.*brew install redis.*REDIS_URL"):
        programs.redis_program()


def test_a_command_shares_the_demo_s_servers_but_a_second_demo_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://db.example.com/given")

    with demo_environment({"SENDER": "demo@example.com"}, state=tmp_path) as demo:
        with demo_environment(share=True, state=tmp_path) as shared:
            assert shared == demo
        assert ping(demo["REDIS_URL"])
        with pytest.raises(ServerError, match="already using"), demo_environment(state=tmp_path):
            pass

    assert (demo["DATABASE_URL"], demo["SENDER"]) == (os.environ["DATABASE_URL"], "demo@example.com")
    with pytest.raises(redis.ConnectionError):
        ping(demo["REDIS_URL"])


@pytest.mark.full
def test_a_machine_without_postgresql_gets_it_from_conda_forge(monkeypatch):
    monkeypatch.setattr(programs, "POSTGRES_PLACES", ())
    monkeypatch.setattr(programs.shutil, "which", lambda name: None)

    with Postgres() as server, psycopg.connect(server.url) as connection:
        assert connection.info.server_version // 10_000 == 18
