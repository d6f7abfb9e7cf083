"""Acting as on-call does."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connections

from notifications.ledger.audit import Staff
from notifications.operations import bulk
from tests import commands

DB = "default"
STAFF = Staff("oncall", "incident 12")


def command(line):
    return commands.command(*line.split())


def finish(action):
    while not action.finished_at:
        action = bulk.advance(DB, action.pk)
    return action


def act(action, to_version=None, **filters):
    """Carry out the action, and check that its dry run told the truth."""
    selection = bulk.Selection(**filters or {"everything": True})
    expected = bulk.preview(DB, action, selection, to_version)
    done = finish(bulk.start(DB, STAFF, action, selection, to_version))
    assert (done.changed, done.left_alone) == (expected.would_change, expected.left_alone)
    return done


def twice_at_once(function):
    barrier = Barrier(2)

    def call(_):
        try:
            barrier.wait()
            return function()
        finally:
            connections.close_all()

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(call, range(2)))
