"""PostgreSQL and Redis on loopback, each behind a generated password."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import psycopg
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from config.embedded import programs
from config.embedded.process import LOOPBACK, Child, Guard, ServerError, free_port

# The pause lets a server that has just been told to stop finish writing.
REMOVE_DIRECTORY = 'sleep 1; rm -rf "$(readlink "$0/data")" "$0"'


def stored_secret(path: Path) -> str:
    """A random secret, made on first use and readable only by its owner."""
    if not path.exists():
        path.touch(mode=0o600)
        path.write_text(secrets.token_hex(32))
    return path.read_text()


class Server(ABC):
    """`with Redis() as server:` starts one. `stop()` then `start()` keeps its port, password and directory.

    Without a `directory` it gets a temporary one, which goes when the `with` block ends.
    """

    def __init__(self, directory: Path | None = None) -> None:
        self._temporary = directory is None
        self.directory = directory or Path(tempfile.mkdtemp(prefix="notifications-"))
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.password = stored_secret(self.directory / "password")
        self.log = self.directory / "server.log"
        self.port = free_port()
        self.child: Child

    @property
    @abstractmethod
    def url(self) -> str: ...

    @abstractmethod
    def _launch(self) -> Child: ...

    @abstractmethod
    def _answers(self) -> bool: ...

    @property
    def pid(self) -> int:
        return self.child.pid

    def start(self) -> None:
        if not hasattr(self, "child"):
            self.port = free_port(self.port)
        self.child = self._launch()
        self.child.wait_until(self._answers)

    def stop(self) -> None:
        if hasattr(self, "child"):
            self.child.stop()

    def freeze(self) -> None:
        """Connections stay open and nothing answers, until `thaw()`."""
        self.child.signal_family(signal.SIGSTOP)

    def thaw(self) -> None:
        self.child.signal_family(signal.SIGCONT)

    def remove(self) -> None:
        """Deletes all that a stopped server has on disk."""
        shutil.rmtree(self.directory)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self._temporary:
                stack.callback(Guard(REMOVE_DIRECTORY, self.directory).dismiss)
                stack.callback(self.remove)
            stack.callback(self.stop)
            self.start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()


class Redis(Server):
    """Keeps nothing on disk, so a restart empties it."""

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@{LOOPBACK}:{self.port}/0"

    def _launch(self) -> Child:
        # In a file, because any user can read a command line.
        config = self.directory / "redis.conf"
        config.touch(mode=0o600)
        config.write_text(
            f'bind {LOOPBACK}\nport {self.port}\nrequirepass {self.password}\nsave ""\n'
            "maxmemory-policy noeviction\n"
        )
        return Child([programs.redis_program(), config.name], log=self.log, cwd=self.directory)

    def _answers(self) -> bool:
        try:
            with redis.Redis.from_url(self.url, socket_timeout=2, retry=Retry(NoBackoff(), 0)) as client:
                return bool(client.ping())
        except redis.RedisError:
            return False


class Postgres(Server):
    """`fsync=False` is for tests. `settings` are further server parameters."""

    def __init__(
        self, directory: Path | None = None, *, fsync: bool = True, settings: dict[str, str] | None = None
    ) -> None:
        super().__init__(directory)
        self._data = self.directory / "data"
        self._settings = {
            "listen_addresses": LOOPBACK,
            # A socket's path may be only about 100 bytes long.
            "unix_socket_directories": "",
            "fsync": "on" if fsync else "off",
            # Failed statements and the details of errors quote rows.
            "log_min_error_statement": "panic",
            "log_error_verbosity": "terse",
            **(settings or {}),
        }

    @property
    def url(self) -> str:
        return self.url_of("postgres")

    def url_of(self, database: str) -> str:
        return f"postgres://postgres:{self.password}@{LOOPBACK}:{self.port}/{database}"

    def create_database(self, name: str, template: str = "template1") -> str:
        """Adds a database and returns its URL."""
        statement = psycopg.sql.SQL("CREATE DATABASE {} TEMPLATE {}")
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement.format(*map(psycopg.sql.Identifier, (name, template))))
        return self.url_of(name)

    def _launch(self) -> Child:
        version = self._data / "PG_VERSION"
        binaries = programs.postgres_directory(int(version.read_text()) if version.exists() else None)
        if not version.exists():
            self._initialise(binaries)
        options = [f"--{name}={value}" for name, value in {**self._settings, "port": self.port}.items()]
        return Child(
            [binaries / "postgres", "-D", self._data.resolve(), *options],
            log=self.log,
            stop_signal=signal.SIGINT,  # SIGTERM would wait for every client to leave.
            cwd="/",
            **unprivileged_account(),
        )

    def _initialise(self, binaries: Path) -> None:
        account = unprivileged_account()
        if account:
            # That user may be unable to enter our directory's parents, so the data lives outside them.
            self._data.unlink(missing_ok=True)
            self._data.symlink_to(tempfile.mkdtemp(prefix="notifications-postgres-", dir="/var/tmp"))
        with tempfile.NamedTemporaryFile("w", dir="/var/tmp" if account else self.directory) as password:
            print(self.password, file=password, flush=True)
            if account:
                for path in (self._data, password.name):
                    os.chown(path, account["user"], account["group"])
            options = ["--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
            result = subprocess.run(
                [binaries / "initdb", *options, "--no-sync", "--pwfile", password.name, self._data.resolve()],
                capture_output=True,
                text=True,
                cwd="/",
                **account,
            )
        if result.returncode:
            raise ServerError(f"PostgreSQL could not create its data directory:\n{result.stderr}")

    def _answers(self) -> bool:
        try:
            psycopg.connect(self.url, connect_timeout=2).close()
        except psycopg.OperationalError:
            return False
        return True

    def remove(self) -> None:
        if self._data.is_symlink():
            shutil.rmtree(self._data.resolve())
        super().remove()


def unprivileged_account() -> dict[str, Any]:
    """The `subprocess` options that drop root's privileges, which PostgreSQL refuses to run with."""
    if os.geteuid() != 0:
        return {}
    try:
        user = pwd.getpwnam("postgres")
    except KeyError:
        user = pwd.getpwnam("nobody")
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
