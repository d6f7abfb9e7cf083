"""What people do to the ledger. Each action is written once, for the admin, commands and HTTP."""
