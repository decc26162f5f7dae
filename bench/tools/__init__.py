"""Hands a run to other tools: its fits to experiment trackers, and its searches to Optuna."""
