"""Import a user's own method code, tell its versions apart, and find what must travel with it."""

import ast
import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Collection, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from bench.custom.fingerprint import PACKAGES, hash_code, installed_folders, module_file, used_code
from cosgnn.errors import InputError

_imported: dict[Path, bytes] = {}
"""The content of the user's files when they were imported."""


def import_object(path: str) -> Any:
    """The object at "file.py:Name" or "package.module:Name", as the files now define it."""
    source, _, name = path.strip().rpartition(":")
    file = Path(source).expanduser().resolve() if source.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"{path}: there is no file {source}.")
    if source == "__main__":
        raise InputError(
            f"{path}: workers cannot import the running script. Pass the class itself."
        )
    module_name, folder = _module_of(file) if file else (source, Path.cwd())
    extend_import_path([str(folder)])
    importlib.invalidate_caches()
    try:
        _forget_if_edited(module_name)
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be imported.\n{user_traceback(error)}") from error
    if file and Path(getattr(module, "__file__", None) or "").resolve() != file:
        raise InputError(f"{source} has the name of another Python module. Rename the file.")
    _imported.update({each: each.read_bytes() for each in _files_of(module_name)})
    try:
        return pkgutil.resolve_name(f"{module_name}:{name}")
    except (AttributeError, ValueError):
        raise InputError(f"{source} defines no {name!r}. Check the name after the colon.") from None


def adopt_module(file: Path, members: Mapping[str, Any]) -> None:
    """Count a file as imported, with these members, which it would only make copies of."""
    spec = importlib.util.spec_from_file_location(file.stem, file.resolve())
    assert spec is not None
    sys.modules[file.stem] = module = importlib.util.module_from_spec(spec)
    vars(module).update(members)
    _imported[file.resolve()] = file.read_bytes()
    # Bytecode is dated in whole seconds, and the file may have been written again within one.
    Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)


def user_traceback(error: BaseException) -> str:
    """Python's account of the error, from the first frame that is in the user's own code."""
    others = [*installed_folders(), *(Path(__file__).resolve().parents[2] / p for p in PACKAGES)]

    def is_theirs(file: str) -> bool:
        return Path(file).is_file() and not any(map(Path(file).resolve().is_relative_to, others))

    frames = error.__traceback__
    while frames and not is_theirs(frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    if not frames and isinstance(error, InputError):
        return str(error)
    if not frames and not isinstance(error, ImportError | SyntaxError):
        frames = error.__traceback__  # Their model is installed, or failed in its backward pass.
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def extend_import_path(folders: Iterable[str]) -> None:
    """Append, never prepend: a user's own bench.py must not hide this package."""
    sys.path.extend([folder for folder in folders if folder not in sys.path])


def code_fingerprint(paths: Iterable[str]) -> str:
    """A hash of the user's own code behind these "module:name" paths; empty if there is none."""
    statements = []
    for path in paths:
        module, _, name = path.partition(":")
        if _foreign([module]):
            import_module(module)
            for used in _code_of(module, name.partition(".")[0]).values():
                statements += used
    return hash_code(statements) if statements else ""


def _module_of(file: Path) -> tuple[str, Path]:
    """A file's module name and the folder to import from; a package only if it imports from it."""
    parts, folder = [file.stem], file.parent
    if any(line.lstrip().startswith(b"from .") for line in file.read_bytes().splitlines()):
        while len(parts) == 1 or (folder / "__init__.py").is_file():
            parts, folder = [folder.name, *parts], folder.parent
    return ".".join(parts), folder


def _code_of(module: str, name: str) -> dict[Path, list[ast.stmt]]:
    return used_code(module, module_file(module), [name])


def _files_of(module: str) -> list[Path]:
    is_source = (getattr(sys.modules.get(module), "__file__", None) or "").endswith(".py")
    if not (is_source and _foreign([module]) and module_file(module).is_file()):
        return []
    return list(_code_of(module, "*"))


def _forget_if_edited(module: str) -> None:
    """In a notebook, the old code would otherwise run and be recorded as the new."""
    import psutil

    files, started = _files_of(module), psutil.Process().create_time()
    touched = (file for file in files if file in _imported or file.stat().st_mtime > started)
    if any(file.read_bytes() != _imported.get(file) for file in touched):
        for name in _foreign(list(sys.modules)):
            origin = vars(sys.modules[name] or sys).get("__file__")
            if origin and name[:2] != "__" and Path(origin).resolve() in files:
                del sys.modules[name]
                # Bytecode is dated in whole seconds.
                Path(importlib.util.cache_from_source(origin)).unlink(missing_ok=True)


def travelling_code(modules: Collection[str]) -> list[Path]:
    """The files and packages of the user's modules, and of imported modules that lie beside them.

    Installed packages stay behind: every node is expected to have them.
    """
    tops = {name.partition(".")[0] for name in _foreign(modules)}
    folders = {location.parent for name in tops if (location := _location(import_module(name)))}
    folders -= installed_folders()
    if not folders:
        return []
    loaded = [name for name in _foreign(list(sys.modules)) if "." not in name and name[:2] != "__"]
    locations = (_location(sys.modules[name]) for name in loaded)
    # Some are imported only inside a function.
    later = [place for m in _foreign(modules) for f in _files_of(m) for place in (f, *f.parents)]
    return sorted({path for path in (*locations, *later) if path and path.parent in folders})


def _foreign(modules: Iterable[str]) -> list[str]:
    return sorted({name for name in modules if name.partition(".")[0] not in PACKAGES})


def _location(module: object) -> Path | None:
    spec = getattr(module, "__spec__", None)
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations))).resolve()
    return Path(spec.origin).resolve() if spec and spec.has_location else None
