"""Tensors out of a file from `torch.save` or a pickle, without running anything that it names."""

import io
import math
import pickle
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO, Any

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

    def __init__(self, stream: IO[bytes], storage: Callable[[str], bytes] = lambda _: b"") -> None:
        """`storage` gives the bytes that a key stands for."""
        super().__init__(stream)
        self.storage = storage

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
        return np.frombuffer(self.storage(key), dtype)


class _PlainUnpickler(_Unpickler):
    """For `pickle.dump`, which nests a file in torch's first format for each storage."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda nested, *layout: lambda: _tensor(_nested_storage(nested), *layout[:3])
        if (module, name) == ("torch.storage", "_load_from_bytes"):
            return lambda nested: nested
        if (module, name) == ("_codecs", "encode"):
            return lambda text, _: text.encode("latin1")
        return super().find_class(module, name)


def load_tensors(file: File) -> Any:
    """Load what was saved, with an array for each tensor and a `Placeholder` for any object."""
    content = file.read()
    with (
        _unpickling(file, "file from torch.save, version 1.6 or later"),
        zipfile.ZipFile(io.BytesIO(content)) as archive,
    ):
        (index,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        storage = cache(lambda key: archive.read(f"{index.removesuffix('.pkl')}/{key}"))
        return _Unpickler(io.BytesIO(archive.read(index)), storage).load()


def load_pickle[Taken](file: File, take: Callable[[Any], Taken]) -> Taken:
    """Return what `take` makes of a plain pickle.

    Each tensor is a function that gives its array, so those that are not wanted cost little.
    """
    content = file.read()
    with _unpickling(file, "pickle of the expected kind"):
        return take(_PlainUnpickler(io.BytesIO(content)).load())


@contextmanager
def _unpickling(file: File, noun: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged pickle can raise almost anything.
        raise InputError(
            f"{file.place} is not a whole {noun} ({error}). Download it again."
        ) from None


def _nested_storage(content: bytes) -> NDArray[Any]:
    """Five pickles, of which the fourth gives the type, and then a count and the values."""
    stream = io.BytesIO(content)
    pickles = [_Unpickler(stream).load() for _ in range(5)]
    return np.frombuffer(content, pickles[3].dtype, offset=stream.tell() + 8)


def _tensor(storage: NDArray[Any], offset: int, shape: Any, strides: Any) -> NDArray[Any]:
    if math.prod(shape) > len(storage):
        raise ValueError("a tensor is larger than its storage")
    size = storage.itemsize
    # Given a buffer, NumPy checks that every element lies inside it.
    return np.ndarray(shape, storage.dtype, storage, offset * size, [s * size for s in strides])
