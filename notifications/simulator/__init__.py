"""A loopback server that speaks the providers' protocols and counts what it receives."""

from notifications.simulator.record import Account, Answer, Fate, Received
from notifications.simulator.server import Simulator

__all__ = ["Account", "Answer", "Fate", "Received", "Simulator"]
