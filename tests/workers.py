"""Real worker processes, started as an operator starts them."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
from django.conf import settings

from tests.shop import wait_for


class Workers:
    """One `notifications run`, which is one host's worth."""

    def __init__(self, log, environment, notifications, arguments):
        self.log = log
        self.environment = {
            **os.environ,
            **environment,
            "NOTIFICATIONS_JSON": json.dumps(notifications, default=str),
        }
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "manage.py", "notifications", "run", *arguments],
                cwd=settings.BASE_DIR,
                env=self.environment,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        wait_for(lambda: "started" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output

    @property
    def output(self):
        return self.log.read_text()

    def pids(self, role):
        """The live processes of one role, such as "send" or "beat"."""
        started = re.findall(rf"started {role} \d+ in \S+, pid (\d+)", self.output)
        return [int(pid) for pid in started if psutil.pid_exists(int(pid))]

    def signal(self, role, number):
        for pid in self.pids(role):
            os.kill(pid, number)

    def stop(self):
        """SIGTERM, and wait for the orderly end."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def kill(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGSTOP)  # or it would start its children again
            for child in psutil.Process(self.process.pid).children():
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            self.process.kill()
            self.process.wait()
