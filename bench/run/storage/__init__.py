"""The ledger file: its schema, locks, checks and salvage."""
