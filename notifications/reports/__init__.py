"""Reading the ledger for people. Nothing here writes."""
