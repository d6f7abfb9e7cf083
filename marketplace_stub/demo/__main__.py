import argparse
import json
import os
import secrets
import signal
import sys
import time
from contextlib import ExitStack, suppress

import django
from rich.console import Console

from config.embedded.demo import demo_environment
from config.embedded.process import LOOPBACK, ServerError, free_port
from marketplace_stub.demo.processes import start_processes
from notifications.simulator import Simulator

USER = "demo"
# A real provider or second region in the caller's environment must never get the demo's orders.
OUTSIDE_SERVICES = ("SMTP_URL", "EU_DATABASE_URL", "EU_REDIS_URL", "SENTRY_DSN")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make demo ARGS=")
    parser.add_argument("--exit", action="store_true", help="stop after the summary")
    stay_up = not parser.parse_args().exit
    console, password = Console(highlight=False, soft_wrap=True), secrets.token_urlsafe(12)
    web_port, flower_port = free_port(8000), free_port(5555)
    site_url = f"http://{LOOPBACK}:{web_port}"

    with ExitStack() as stack:
        console.print("Starting PostgreSQL, Redis and the provider simulator")
        simulator = stack.enter_context(Simulator({"resend": "resend", "twilio": "twilio"}, latency=0.05))
        # Polls come sooner than the default minute, so that receipts show while you watch.
        notifications = {"PROVIDERS": simulator.providers(), "POLL_INTERVALS": [1, 2, 5, 60]}
        variables = {"SITE_URL": site_url, "NOTIFICATIONS_JSON": json.dumps(notifications)}
        variables |= dict.fromkeys(OUTSIDE_SERVICES, "")
        os.environ.update(stack.enter_context(demo_environment(variables)))
        os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
        django.setup()
        from marketplace_stub.demo import story  # needs the models

        console.print("Migrating")
        story.prepare(USER, password)
        console.print("Starting the workers, beat, the web server and Flower")
        children = start_processes(stack, web_port, flower_port, f"{USER}:{password}")
        story.tell(console, simulator)

        console.print(f"\nAdmin:   {site_url}/admin/\nFlower:  http://{LOOPBACK}:{flower_port}/")
        console.print(f"Log in to both as {USER} with the password {password}")
        if stay_up:
            console.print("Press Ctrl-C to stop.")
            while all(child.running for child in children):
                time.sleep(0.5)
            stopped = next(child for child in children if not child.running)
            raise ServerError(f"A process has ended. Its last output:\n{stopped.last_output()}")


if __name__ == "__main__":
    # SIGINT too: a shell starts its background jobs with it ignored.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            main()
    except ServerError as error:
        sys.exit(str(error))
