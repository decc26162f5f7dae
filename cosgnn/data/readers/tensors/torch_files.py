"""Tensors out of a file from `torch.save`, without running anything that it names."""

import io
import math
import pickle
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosgnn.data.io.files import File
from cosgnn.errors import InputError

_STORAGES = {
    "DoubleStorage": "<f8",
    "FloatStorage": "<f4",
    "HalfStorage": "<f2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ShortStorage": "<i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}


class Placeholder:
    """Takes the place of every class and function that a pickle asks for."""

    state: Any = None

    def __init__(self, *_: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def append(self, value: Any) -> None:
        pass


class _Unpickler(pickle.Unpickler):
    # torch.load(weights_only=True) would need each class of the file to be imported and allowed.

    def __init__(self, archive: zipfile.ZipFile) -> None:
        (index,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        super().__init__(io.BytesIO(archive.read(index)))
        self.archive, self.folder = archive, index.removesuffix(".pkl")
        self.storages: dict[str, bytes] = {}

    def find_class(self, module: str, name: str) -> Any:
        # A pickle can set attributes on what it is given, so it gets only throwaway objects.
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _tensor(*arguments[:4])
        if module == "torch" and name in _STORAGES:
            return _STORAGES[name]
        if module == "collections" and name in ("OrderedDict", "defaultdict"):
            return lambda *_: {}
        return type("Placeholder", (Placeholder,), {})

    def persistent_load(self, description: Any) -> NDArray[Any]:
        _, dtype, key, *_ = description
        if dtype not in _STORAGES.values():
            raise ValueError("a tensor has an unknown type")
        if key not in self.storages:
            self.storages[key] = self.archive.read(f"{self.folder}/{key}")
        return np.frombuffer(self.storages[key], dtype)


def load_tensors(file: File) -> Any:
    """Load what was saved, with an array for each tensor and a `Placeholder` for any object."""
    content = file.read()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _Unpickler(archive).load()
    except Exception as error:  # A damaged pickle can raise almost anything.
        raise InputError(
            f"{file.place} is not a whole file from torch.save, version 1.6 or later ({error}). "
            "Download it again."
        ) from None


def _tensor(storage: NDArray[Any], offset: int, shape: Any, strides: Any) -> NDArray[Any]:
    if math.prod(shape) > len(storage):
        raise ValueError("a tensor is larger than its storage")
    size = storage.itemsize
    # Given a buffer, NumPy checks that every element lies inside it.
    return np.ndarray(shape, storage.dtype, storage, offset * size, [s * size for s in strides])
