"""PgBouncer in transaction mode, in front of a private PostgreSQL."""

import os
import shutil

import psycopg

from config.embedded.process import LOOPBACK, Child, ServerError
from config.embedded.servers import Postgres, Server, unprivileged_account


class PgBouncer(Server):
    def __init__(self, postgres: Postgres) -> None:
        self._program = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")
        if not self._program:
            raise ServerError(
                "PgBouncer is missing. Use `sudo apt install pgbouncer` or `brew install pgbouncer`."
            )
        super().__init__()
        self._postgres = postgres

    @property
    def url(self) -> str:
        return self._postgres.url.replace(f":{self._postgres.port}/", f":{self.port}/")

    def _launch(self) -> Child:
        (self.directory / "users").write_text(f'"postgres" "{self._postgres.password}"\n')
        (self.directory / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={LOOPBACK} port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = {LOOPBACK}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n"
            "default_pool_size = 8\nserver_login_retry = 1\n"
        )
        if account := unprivileged_account():
            os.chown(self.directory, account["user"], account["group"])
        return Child([self._program, "pgbouncer.ini"], log=self.log, cwd=self.directory, **account)

    def _answers(self) -> bool:
        try:
            psycopg.connect(self.url, connect_timeout=2).close()
        except psycopg.OperationalError:
            return False
        return True
