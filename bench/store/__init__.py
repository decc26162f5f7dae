"""The run folder: its ledger, its record of the study, and the tables made from them."""
