"""The tables, notes and methods paragraph, as plain text that each renderer only escapes."""
