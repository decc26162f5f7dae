"""Sorts names that contain numbers."""

import re


def natural_order(name: str) -> tuple[list[str], str]:
    """Return a sort key that ignores case and puts "fold 2" before "fold 10"."""
    return [p.zfill(20) if p.isdigit() else p for p in re.split(r"(\d+)", name.casefold())], name
