"""The registry's entries, a module for each family of methods."""
