"""A figure as bytes, so that the renderers need not import Matplotlib."""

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
