#!/usr/bin/env python
"""Django's command line. Without DATABASE_URL it uses the demo's servers, starting them if need be."""

import os
import sys

from django.core.management import execute_from_command_line

NEED_NO_SERVER = {"help", "version", "collectstatic", "--help", "-h", "--version"}
NEED_ONLY_FILES = ("templates check", "templates release", "preview", "bounces read", "dmarc read")


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    command, *arguments = sys.argv[1:] or ["help"]
    needs_no_server = (
        command in NEED_NO_SERVER
        or {"--help", "-h"} & set(arguments)
        or (command == "notifications" and " ".join(arguments).startswith(NEED_ONLY_FILES))
    )
    if os.environ.get("DATABASE_URL") or needs_no_server:
        execute_from_command_line()
        return

    try:
        from config.embedded.demo import demo_environment
        from config.embedded.process import ServerError
    except ModuleNotFoundError as error:
        sys.exit(f"{error}. Set DATABASE_URL, or run `make install` to use the demo's embedded servers.")
    try:
        with demo_environment(share=True) as variables:
            os.environ.update({name: os.environ.get(name) or value for name, value in variables.items()})
            execute_from_command_line()
    except ServerError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
