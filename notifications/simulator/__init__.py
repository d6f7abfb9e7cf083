"""A loopback server that speaks the providers' protocols and counts what it receives."""
