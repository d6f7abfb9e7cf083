"""Running the workers and beat as child processes, and starting again any that dies."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import threading
import time
import warnings
from collections.abc import Callable, Iterable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import NamedTuple

from celery.beat import Scheduler, Service
from celery.exceptions import SecurityWarning
from django.db import connections

from notifications.conf import settings
from notifications.logs import log_event
from notifications.queues.app import build_app, queue_name
from notifications.states import BEAT, Queue

# Background work yields the processor to fresh sends.
NICENESS: dict[str, int] = {Queue.RETRY: 5, Queue.POLL: 15, Queue.MAINTENANCE: 10}
RESTART_DELAY = 1.0


class Member(NamedTuple):
    region: str
    role: str
    number: int


def members(regions: Iterable[str], roles: Iterable[str]) -> list[Member]:
    return [
        Member(region, role, number)
        for region in regions
        for role in dict.fromkeys(roles)
        for number in range(1, (settings().send_workers if role == Queue.SEND else 1) + 1)
    ]


def supervise(wanted: Iterable[Member], announce: Callable[[Member, int | None], None]) -> None:
    """Run until SIGTERM or SIGINT, then wait for each child to record what it has in flight."""
    stopping = threading.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: stopping.set())
    connections.close_all()  # a connection must not be shared across a fork, and nor must a pool
    for connection in connections.all(initialized_only=True):
        if hasattr(connection, "close_pool"):
            connection.close_pool()
    # The collector would otherwise walk all that was imported, and copy its pages into every child.
    gc.freeze()
    gc.set_threshold(20_000)
    children: dict[Member, BaseProcess] = {}

    def start(member: Member) -> None:
        # Forked, so that all share one import of Django and the project.
        children[member] = multiprocessing.get_context("fork").Process(
            target=_serve, args=[member, os.getpid()]
        )
        children[member].start()
        announce(member, children[member].pid)

    for member in wanted:
        start(member)
    while not stopping.is_set():
        wait([child.sentinel for child in children.values()], timeout=0.2)
        dead = [member for member, child in children.items() if not child.is_alive()]
        if dead and not stopping.wait(RESTART_DELAY):
            for member in dead:
                log_event(logging.WARNING, "worker.died", **member._asdict(), code=children[member].exitcode)
                start(member)
    for child in children.values():
        child.terminate()
    for child in children.values():
        child.join()


def _serve(member: Member, supervisor: int) -> None:
    # Its own process group: Celery takes a terminal's Ctrl-C followed by our SIGTERM as an order to abort.
    os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.nice(NICENESS.get(member.role, 0))
    threading.Thread(target=_stop_when_orphaned, args=[supervisor], daemon=True).start()
    app = build_app(member.region)
    if member.role == BEAT:
        Service(app, scheduler_cls=Scheduler).start()
        return
    warnings.simplefilter("ignore", SecurityWarning)  # about unpickling as root; we accept only JSON
    name = queue_name(member.region, member.role)
    app.Worker(
        hostname=f"{name}.{member.number}.{supervisor}@{socket.gethostname()}",
        queues=[name],
        include=["notifications.tasks"],
        pool_cls="solo",  # a task only passes ids to a thread, so a pool would add nothing but a process
        concurrency=1,
        without_gossip=True,
        without_mingle=True,
        quiet=True,
        loglevel=logging.getLogger().level,  # or Celery would replace the host's with its own default
    ).start()


def _stop_when_orphaned(supervisor: int) -> None:
    while os.getppid() == supervisor:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)
