"""Methods that describe each graph by a fixed row of numbers, and put trees on those."""
