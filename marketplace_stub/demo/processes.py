"""The demo's processes: the same commands as in docker-compose.yml."""

import os
import sys
from contextlib import ExitStack
from functools import partial

from django.conf import settings

from config.embedded.demo import STATE
from config.embedded.process import LOOPBACK, Child, is_listening


def start_processes(stack: ExitStack, web_port: int, flower_port: int, login: str) -> list[Child]:
    commands = {
        "workers": "manage.py notifications run --only relay send retry poll maintenance",
        "beat": "-m celery -A config beat",
        "web": f"-m gunicorn config.wsgi --bind {LOOPBACK}:{web_port} --threads 4 --no-control-socket",
        "flower": f"-m celery -A config flower --address={LOOPBACK} --port={flower_port} --read_only",
    }
    environment = os.environ | {"FLOWER_BASIC_AUTH": login}
    children = {}
    for name, command in commands.items():
        (log := STATE / f"{name}.log").unlink(missing_ok=True)
        child = Child([sys.executable, *command.split()], log=log, cwd=settings.BASE_DIR, env=environment)
        children[name] = stack.enter_context(child)
    for name, port in (("web", web_port), ("flower", flower_port)):
        children[name].wait_until(partial(is_listening, port))
    return list(children.values())
