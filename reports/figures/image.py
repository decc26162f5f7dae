from dataclasses import dataclass


@dataclass(frozen=True)
class Image:
    """A finished figure."""

    name: str
    title: str
    caption: str
    inches: tuple[float, float]
    png: bytes
    pdf: bytes
