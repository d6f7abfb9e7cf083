"""Delivery puts policy, rendering, providers and the ledger in order: relay, send, poll."""
