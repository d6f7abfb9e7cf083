"""`make demo`: the whole system on loopback, with the simulator in place of real providers."""
