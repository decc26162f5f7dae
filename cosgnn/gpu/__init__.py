"""How far this machine's GPU has been shown to work. Importing it needs no torch."""
