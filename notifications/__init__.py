"""Transactional email and SMS from your own PostgreSQL. Start at `notifications.api`."""
