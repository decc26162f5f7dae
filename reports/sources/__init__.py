"""Run folders, timing folders and CSV files, each read into one tidy `Source`."""
