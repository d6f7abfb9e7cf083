"""Child processes that cannot outlive the process that started them."""

import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

LOOPBACK = "127.0.0.1"

STOP_GROUP = 'kill -s CONT 0; kill -s "$0" 0'


class ServerError(Exception):
    """A server could not be found or started. The message says what to do."""


def free_port(preferred: int = 0) -> int:
    """`preferred` if nothing listens there, else any free loopback port."""
    try:
        listener = socket.create_server((LOOPBACK, preferred))
    except OSError:
        listener = socket.create_server((LOOPBACK, 0))
    with listener:
        return int(listener.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Guard:
    """Runs a shell `script`, with `argument` as its `$0`, if we end without dismissing it.

    The shell reads a pipe that only we hold. The kernel closes that pipe however we end, SIGKILL included.
    """

    def __init__(self, script: str, argument: str | Path, *, process_group: int = 0) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", f"trap '' HUP INT QUIT TERM; read _; {script}", argument],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=process_group,
        )

    def dismiss(self) -> None:
        with self._shell:
            self._shell.kill()


class Child:
    """Starts `command` in its own process group, so Ctrl-C reaches only us and we stop things in order.

    Output is appended to `log`. Other options, such as `env` and `cwd`, go to `subprocess.Popen`.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        log: Path,
        stop_signal: signal.Signals = signal.SIGTERM,
        **options: Any,
    ) -> None:
        self.log = log
        self.stop_signal = stop_signal
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, process_group=0, **options
            )
        self.pid = self.process.pid
        self._guard = Guard(STOP_GROUP, stop_signal.name.removeprefix("SIG"), process_group=self.pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def family(self) -> list[psutil.Process]:
        """The child and all its living descendants."""
        if not self.running:
            return []
        child = psutil.Process(self.pid)
        return [child, *child.children(recursive=True)]

    def signal_family(self, number: signal.Signals) -> None:
        _signal_each(self.family(), number)

    def last_output(self) -> str:
        return "\n".join(self.log.read_text(errors="replace").splitlines()[-20:])

    def wait_until(self, ready: Callable[[], object], timeout: float = 60) -> None:
        """If the child ends or time runs out first, stops it and raises with the end of its log."""
        deadline = time.monotonic() + timeout
        while not ready():
            if not self.running or time.monotonic() > deadline:
                self.stop()
                raise ServerError(f"A process did not become ready. Its last output:\n{self.last_output()}")
            time.sleep(0.02)

    def stop(self, timeout: float = 30) -> None:
        """Asks the child to stop, then kills whatever is left of its family."""
        family = self.family()
        _signal_each(family, signal.SIGCONT)
        self.process.send_signal(self.stop_signal)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout)
        _signal_each(family, signal.SIGKILL)
        self.process.wait()
        self._guard.dismiss()


def _signal_each(processes: list[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
