"""The run folder: its specification, its ledger, and the tables made from them."""
