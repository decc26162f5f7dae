"""Import a user's own method code, and find the files that must travel with it."""

import hashlib
import pkgutil
import site
import sys
import sysconfig
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from cosgnn.errors import InputError

PACKAGES = ("bench", "cosgnn", "search_spaces", "reports")


def import_object(path: str) -> Any:
    """The object at "file.py:Name" or "package.module:Name"."""
    source, _, name = path.rpartition(":")
    file = Path(source).expanduser().resolve() if source.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"{path}: there is no file {source}.")
    if source == "__main__":
        raise InputError(f"{path}: workers cannot import the running script. Move it to a file.")
    extend_import_path([str(file.parent if file else Path.cwd())])
    module_name = file.stem if file else source
    try:
        module = import_module(module_name)
    except Exception as error:
        raise InputError(f"{path} cannot be imported: {type(error).__name__}: {error}") from error
    if file and Path(getattr(module, "__file__", None) or "").resolve() != file:
        raise InputError(f"{source} has the name of another Python module. Rename the file.")
    try:
        return pkgutil.resolve_name(f"{module_name}:{name}")
    except (AttributeError, ValueError):
        raise InputError(f"{source} defines no {name!r}. Check the name after the colon.") from None


def extend_import_path(folders: Iterable[str]) -> None:
    """Append, never prepend: a user's own bench.py must not hide this package."""
    sys.path.extend([folder for folder in folders if folder not in sys.path])


def code_fingerprint(modules: Iterable[str]) -> str:
    """A hash of the user's own modules among these; empty if there are none."""
    files = [Path(import_module(name).__file__ or "") for name in _foreign(modules)]
    lines = [line for file in files for line in file.read_bytes().splitlines()]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:16] if files else ""


def travelling_code(modules: Iterable[str]) -> list[Path]:
    """The files and packages of the user's modules, and of imported modules that lie beside them.

    Installed packages stay behind: every node is expected to have them.
    """
    installed = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    tops = {name.partition(".")[0] for name in _foreign(modules)}
    folders = {location.parent for name in tops if (location := _location(import_module(name)))}
    folders -= {Path(folder).resolve() for folder in installed}
    if not folders:
        return []
    loaded = [name for name in _foreign(list(sys.modules)) if "." not in name and name[:2] != "__"]
    locations = (_location(sys.modules[name]) for name in loaded)
    return sorted({path for path in locations if path and path.parent in folders})


def _foreign(modules: Iterable[str]) -> list[str]:
    return sorted({name for name in modules if name.partition(".")[0] not in PACKAGES})


def _location(module: object) -> Path | None:
    spec = getattr(module, "__spec__", None)
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations))).resolve()
    return Path(spec.origin).resolve() if spec and spec.has_location else None
