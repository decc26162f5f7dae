"""Comparing and sorting names, and writing counts and lists in messages."""

import re
from collections.abc import Sequence

MOST_LISTED = 12
"""A message lists at most this many names."""


def plain_name(name: str) -> str:
    """The form in which names are compared: without letter case, spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def natural_key(name: str) -> list[int | str]:
    """A sort key that compares runs of digits as numbers, so that "g2" comes before "g10"."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def natural_order(name: str) -> tuple[list[int | str], str]:
    """As `natural_key`, but letter case only breaks ties."""
    return natural_key(name.casefold()), name


def counted(count: int, noun: str) -> str:
    """A count and its noun, as in "1 edge" and "1,200 edges"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listing(names: Sequence[str]) -> str:
    """Join names with commas. Long names and long lists are cut short."""
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return ", ".join(name[:40] for name in names[:MOST_LISTED]) + more


def listed(names: Sequence[str], limit: int = 6) -> str:
    """Join names as a sentence does, with "and" before the last."""
    if len(names) > limit + 1:
        names = [*names[:limit], f"{len(names) - limit} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
