"""What leaves the ledger for other systems: metrics, alert rules, JSON logs and Sentry events."""
