"""From what the user asked for to what is left to do, and the driver that does it."""
