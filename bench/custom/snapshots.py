"""Makes a class from a notebook or a script importable, so that it is used like one from a file.

The class is pickled by value, with all of the user's code and values that it refers to, into a
small module in the cache. That module is named after a hash of the same, which an edit changes and
a restart of the notebook does not.
"""

import base64
import copyreg
import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from bench.custom.fingerprint import LIBRARIES, installed_folders
from bench.custom.loading import adopt_module
from cosgnn.cache import atomic_write, cache_folder
from cosgnn.errors import InputError, summary

MAX_BYTES = 2**27
# The pickle is the docstring, since the hash of a user's file leaves docstrings out.
_MODULE = '''"""{payload}"""
import base64, pickle
{name}, _ = pickle.loads(base64.b64decode(__doc__)), "{digest}"
'''
_INCIDENTAL = {"__doc__", "__dict__", "__weakref__", "__module__", "__annotations__", "_abc_impl"}
_INCIDENTAL |= {"__slotnames__", "__firstlineno__", "__static_attributes__"}
_INCIDENTAL |= {"__annotate_func__", "__annotations_cache__"}


def path_of(method: str | type) -> str:
    """Return "file.py:Name" or "module:Name" for a class, and a name or a path as it is."""
    if isinstance(method, str):
        return method
    module, name = sys.modules.get(method.__module__), method.__qualname__
    file = getattr(module, "__file__", None)
    if not file or method.__module__ == "__main__" or "<locals>" in name:
        return _snapshot(method)
    is_loose = "." not in method.__module__ and _is_own(module)
    return f"{file if is_loose else method.__module__}:{name}"


def content_digest(value: Any) -> str:
    """A hash of an object's state, with all of the user's code and values that it refers to."""
    return _Contents().digest(value)


def _snapshot(kind: type) -> str:
    import cloudpickle

    if not kind.__name__.isidentifier():
        raise InputError(f"A model's class needs a name like MyNet, and not {kind.__name__!r}.")
    contents = _Contents()
    try:
        with ExitStack() as stack:
            digest = contents.digest(kind)
            for module in contents.modules - {sys.modules["__main__"]}:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            for own in contents.classes:
                stack.enter_context(_without_generated(own))
            payload = cloudpickle.dumps(kind)
    except Exception as error:
        raise InputError(
            f"{kind.__name__} uses a global variable that cannot be sent to the workers "
            f"({summary(error)}). Take that out of the class, or move the class to a file."
        ) from error
    if len(payload) > MAX_BYTES:
        raise InputError(
            f"{kind.__name__} uses global variables of over {MAX_BYTES >> 20} MB, such as a data "
            "set. Take in_channels and out_channels as arguments instead."
        )
    file = cache_folder() / "models" / f"cosgnn_model_{digest}" / f"cosgnn_model_{digest}.py"
    file.parent.mkdir(parents=True, exist_ok=True)
    text = _MODULE.format(
        payload=base64.b64encode(payload).decode(), name=kind.__name__, digest=digest
    )
    with atomic_write(file) as stream:
        stream.write(text.encode())
    adopt_module(file, {kind.__name__: kind})
    return f"{file}:{kind.__name__}"


class _Contents:
    """Walks through all of the user's code and values that an object refers to."""

    def __init__(self) -> None:
        self.classes: list[type] = []
        self.modules: set[ModuleType] = set()
        self._seen: dict[int, tuple[int, Any]] = {}

    def digest(self, value: Any) -> str:
        return hashlib.sha256(repr(self.describe(value)).encode()).hexdigest()[:16]

    def describe(self, value: Any) -> Any:
        """Return plain data that is equal in any session in which the code and values are."""
        if value is None or value is ... or type(value) in (bool, int, float, complex, str):
            return value
        if isinstance(value, bytes):
            return hashlib.sha256(value).hexdigest()
        if type(value) in (list, tuple):
            return [self.describe(item) for item in value]
        if type(value) in (set, frozenset):
            return sorted(repr(self.describe(item)) for item in value)
        if type(value) is dict:
            return self.describe(list(value.items()))
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = (len(self._seen), value)
        return self._describe_object(value)

    def _describe_object(self, value: Any) -> Any:
        import torch

        if isinstance(value, CodeType):
            names = (value.co_names, value.co_varnames)
            return self.describe([value.co_code, value.co_consts, *names])
        if isinstance(value, ModuleType | type | FunctionType):
            return self._describe_definition(value)
        if isinstance(value, staticmethod | classmethod):
            return [type(value).__name__, self.describe(value.__func__)]
        if isinstance(value, property):
            return self.describe([value.fget, value.fset])
        if isinstance(value, torch.Tensor):
            return self.describe(value.detach().cpu().numpy())
        if isinstance(value, torch.utils.data.Dataset):  # It caches graphs as they are read.
            return repr(value)
        reduce = copyreg.dispatch_table.get(type(value), lambda own: own.__reduce_ex__(4))
        reduced = reduce(value)
        parts = [reduced] if isinstance(reduced, str) else reduced
        return self.describe([list(part) if isinstance(part, Iterator) else part for part in parts])

    def _describe_definition(self, value: Any) -> Any:
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        if module is None or not _is_own(module):
            return [getattr(module, "__name__", ""), getattr(value, "__qualname__", "")]
        if "<locals>" not in getattr(value, "__qualname__", ""):
            self.modules.add(module)
        if isinstance(value, ModuleType):
            return self.describe({k: v for k, v in vars(value).items() if not k.startswith("__")})
        if isinstance(value, type):
            self.classes.append(value)
            left_out = _INCIDENTAL | _generated(value)
            members = {k: v for k, v in vars(value).items() if k not in left_out}
            return self.describe([value.__name__, value.__bases__, members])
        code, scope = value.__code__, value.__globals__
        if value.__doc__ and code.co_consts[:1] == (value.__doc__,):
            code = code.replace(co_consts=(None, *code.co_consts[1:]))
        used = {name: scope[name] for name in _global_names(code) if name in scope}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return self.describe([code, value.__defaults__, value.__kwdefaults__, cells, used])


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _global_names(inner)


def _is_own(module: Any) -> bool:
    if module.__name__ == "__main__":
        return True
    if module.__name__.partition(".")[0] in LIBRARIES or not getattr(module, "__file__", None):
        return False
    return not any(map(Path(module.__file__).resolve().is_relative_to, installed_folders()))


def _generated(kind: type) -> set[str]:
    """The attributes that PyG gives a `MessagePassing` class when it is first instantiated."""
    return {
        name
        for name, member in vars(kind).items()
        if name.startswith(("_orig_", "_jinja_"))
        or str(getattr(member, "__module__", "")).endswith(("_propagate", "_edge_updater"))
    }


@contextmanager
def _without_generated(kind: type) -> Iterator[None]:
    """Those live in modules that exist only in this process.

    The line number goes too. With it, PyG would take a part of the worker's own script for the
    class's source, and generate the wrong `propagate`.
    """
    local = _generated(kind) | {"__firstlineno__"}
    saved = {name: member for name, member in vars(kind).items() if name in local}
    for name in saved:
        delattr(kind, name)
    try:
        yield
    finally:
        for name, value in saved.items():
            setattr(kind, name, value)
