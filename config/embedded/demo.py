"""The demo's servers, whose state lives in `.demo/`. `manage.py` shares them while the demo runs."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from config.embedded.process import ServerError
from config.embedded.servers import Postgres, Redis, stored_secret

STATE = Path(__file__).resolve().parents[2] / ".demo"


@contextmanager
def demo_environment(
    extra: dict[str, str] | None = None, *, share: bool = False, state: Path = STATE
) -> Iterator[dict[str, str]]:
    """Runs the servers and yields `DATABASE_URL`, `REDIS_URL`, `SECRET_KEY` and `extra`.

    A variable that is already set is kept, and its server is not started. If another process runs the
    servers, `share` yields that process's variables; without it that is an error.
    """
    state.mkdir(mode=0o700, exist_ok=True)
    with ExitStack() as stack:
        # Its owner holds the lock for as long as the servers run, and fills the file once they answer.
        published = stack.enter_context((state / "environment.json").open("a+"))
        while not _try_lock(published):
            if not share:
                raise ServerError(f"The demo or a manage.py command is already using {state}. Stop it first.")
            published.seek(0)
            if line := published.readline():
                yield json.loads(line)
                return
            time.sleep(0.1)
        published.truncate(0)
        variables = {"SECRET_KEY": os.environ.get("SECRET_KEY") or stored_secret(state / "secret-key")}
        for name, server in (("DATABASE_URL", Postgres), ("REDIS_URL", Redis)):
            directory = state / server.__name__.lower()
            variables[name] = os.environ.get(name) or stack.enter_context(server(directory)).url
        variables |= extra or {}
        print(json.dumps(variables), file=published, flush=True)
        stack.callback(published.truncate, 0)
        yield variables


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
