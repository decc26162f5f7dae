"""The experiments behind the default space and the rule of `auto`."""
