"""Reads tables of scores as papers print them, whose layout and scale have to be inferred."""
