"""The ledger alone writes. Every function takes `using`, the database alias of one region."""
