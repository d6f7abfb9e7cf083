"""What we are measured against. It is a Django app, for the ledger of the task-per-message design."""
