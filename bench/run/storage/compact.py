"""Small forms of large arrays: probabilities in 12 bits, and labels of 0, 1 or NaN in 2 bits."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.fits import Arrays

_ROUNDED, _BITS = ":rounded", ":bits"
_STEPS = 2**12 - 1
_LEAST, _MOST = 1e-12, 1 - 2.0**-24


def round_probabilities(name: str, probabilities: NDArray[Any]) -> Arrays:
    """Each column takes 4,096 levels, evenly spaced in log-odds from its least to its greatest.

    Ranking metrics depend on small differences near 0 and 1, which log-odds keep apart.
    """
    odds = probabilities.astype(np.float64).clip(_LEAST, _MOST)
    odds /= 1 - odds
    logits = np.log(odds, out=odds)
    low = logits.min(axis=0)
    step = (logits.max(axis=0) - low) / _STEPS
    logits -= low
    logits /= np.where(step > 0, step, 1)
    levels = np.rint(logits, out=logits).astype(np.uint16)
    last_bits = np.append(levels.ravel() & 15, np.zeros(levels.size % 2, np.uint16))
    return {
        f"{name}{_ROUNDED}": (levels >> 4).astype(np.uint8),
        f"{name}{_ROUNDED}:rest": (last_bits[::2] << 4 | last_bits[1::2]).astype(np.uint8),
        f"{name}{_ROUNDED}:scale": np.stack([low, step]),
    }


def pack_flags(name: str, array: NDArray[Any]) -> Arrays:
    """Without loss; an array that holds anything but 0, 1 and NaN stays as it is."""
    if array.ndim != 2 or array.dtype.kind != "f":
        return {name: array}
    ones, gaps = array == 1, np.isnan(array)
    if not (ones | gaps | (array == 0)).all():
        return {name: array}
    return {
        f"{name}{_BITS}": np.stack([np.packbits(ones), np.packbits(gaps)]),
        f"{name}{_BITS}:like": array[:0],
        f"{name}{_BITS}:rows": np.array(len(array)),
    }


class Expanded(Mapping[str, NDArray[Any]]):
    """Stored arrays under their plain names, each expanded when it is looked up."""

    def __init__(self, stored: Arrays) -> None:
        self._stored = stored
        names = {key.removesuffix(_ROUNDED).removesuffix(_BITS): key for key in stored}
        self._keys = {
            name: key
            for name, key in names.items()
            if not name.rpartition(":")[0].endswith((_ROUNDED, _BITS))
        }

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __contains__(self, name: object) -> bool:
        return name in self._keys

    def __getitem__(self, name: str) -> NDArray[Any]:
        key = self._keys[name]
        if key == name:
            return self._stored[key]
        return self._probabilities(key) if self.is_rounded(name) else self._flags(key)

    def is_rounded(self, name: str) -> bool:
        return self._keys[name] == name + _ROUNDED

    def difference(self, name: str, array: NDArray[Any]) -> float:
        """The largest between the stored array and this one, were it stored in the same way."""
        if self.is_rounded(name):
            array = Expanded(round_probabilities(name, array))[name]
        return float(np.abs(array - self[name]).max())

    def _probabilities(self, key: str) -> NDArray[np.float32]:
        first_bits, rest = self._stored[key], self._stored[f"{key}:rest"]
        last_bits = np.stack([rest >> 4, rest & 15], axis=1).ravel()[: first_bits.size]
        levels = first_bits.astype(np.uint16) << 4 | last_bits.reshape(first_bits.shape)
        low, step = self._stored[f"{key}:scale"]
        table = 1 / (1 + np.exp(-low - step * np.arange(_STEPS + 1)[:, None]))
        return table.astype(np.float32)[levels, np.arange(len(low))]

    def _flags(self, key: str) -> NDArray[Any]:
        like = self._stored[f"{key}:like"]
        shape = (int(self._stored[f"{key}:rows"]), like.shape[1])
        ones, gaps = np.unpackbits(self._stored[key], axis=1, count=shape[0] * shape[1])
        array = ones.astype(like.dtype)
        np.putmask(array, gaps.view(bool), np.nan)
        return array.reshape(shape)
