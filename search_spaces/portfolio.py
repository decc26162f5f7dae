"""The settings that a search tries right after its space's first configuration."""

from search_spaces.space import Config

_NAMES = "readout", "num_layers", "hidden_channels", "lr", "batch_size", "dropout", "size_prior"
PORTFOLIO: list[Config] = [
    dict(zip(_NAMES, values, strict=True))
    for values in (
        ("sum", 4, 64, 0.003, 32, 0.0, "smaller"),
        ("max", 3, 128, 0.001, 32, 0.2, "larger"),
        ("sum", 2, 32, 0.01, 64, 0.2, False),
    )
]
"""A deep, a wide and a small network. docs/defaults.md compares them with random ones."""
