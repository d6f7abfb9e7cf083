"""One line of JSON for each log record, ours or anyone's."""

import json
import logging
import re
from datetime import UTC, datetime
from traceback import walk_tb

from django.db import Error as DatabaseError
from psycopg import Error as DriverError

from notifications.logs import Defect, without_addresses

_QUERY_STRING = re.compile(r"\?[^\s\"]+")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "pid": record.process,
        }
        if record.name == "notifications" and hasattr(record, "ids"):
            line |= {"message": vars(record)["event"], **record.ids}
        else:
            # A request line may hold what somebody typed into the search box.
            line["message"] = without_addresses(_QUERY_STRING.sub("", record.getMessage()))
        if record.exc_info and (error := record.exc_info[1]):
            text = "" if _may_quote_the_ledger(error) else f": {without_addresses(str(error))}"
            line["traceback"] = f"{Defect.of(error)}{text}"
        elif defect := getattr(record, "defect", None):
            line["traceback"] = str(defect)
        return json.dumps(line)


def _may_quote_the_ledger(error: BaseException) -> bool:
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__))
    return isinstance(error, DatabaseError | DriverError) or any(
        module.startswith("notifications.") for module in modules
    )
