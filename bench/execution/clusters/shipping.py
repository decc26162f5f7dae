"""Send our code and the user's to a cluster's workers, so that all run what the driver runs.

The code travels through the object store, and not as Ray's `py_modules`. Those can only be given
to `ray.init`, which the caller may have called already, and they clash with a submitted job's.
"""

import hashlib
import io
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from pathspec import GitIgnoreSpec
from ray import cloudpickle

from bench.execution.clusters import unpacking
from cosgnn.errors import InputError

MOST_BYTES = 512 * 2**20
_OUR_CODE = [Path(__file__).parents[3] / name for name in ("bench", "cosgnn", "search_spaces")]
_IGNORE_FILES = (".gitignore", ".rayignore")
_installer: ContextVar[unpacking.Installer | None] = ContextVar("installer", default=None)

cloudpickle.register_pickle_by_value(unpacking)


@contextmanager
def shipping(user_code: Sequence[Path]) -> Iterator[None]:
    """Within this, `with_code` attaches these files and packages, and ours."""
    archive = pack([*_OUR_CODE, *user_code])
    token = _installer.set(unpacking.Installer(archive, hashlib.sha256(archive).hexdigest()[:16]))
    try:
        yield
    finally:
        _installer.reset(token)


def with_code(trainable: type) -> type:
    """A subclass that installs the code on a worker, before anything of ours is imported there.

    Without `shipping`, as on a private Ray, it is the class itself.
    """
    if not (installer := _installer.get()):
        return trainable
    # Bases are unpickled in order, and the first is pickled with its attributes.
    first = type("Shipped", (), {"__module__": "__main__", "_installer": installer})
    return type(trainable.__name__, (first, trainable), {"__module__": "__main__"})


def pack(paths: Sequence[Path]) -> bytes:
    """A zip file of these files and packages, which depends on their content alone."""
    files = {file.relative_to(path.parent): file for path in paths for file in _files(path, [])}
    sizes = {file: file.stat().st_size for file in files.values()}
    if sum(sizes.values()) > MOST_BYTES:
        raise InputError(
            f"Your method's package is over {MOST_BYTES >> 20} MB, too much to send to the nodes. "
            f"Its largest file is {max(sizes, key=sizes.__getitem__)}. Move what the method does "
            "not need, or name it in a .gitignore or .rayignore in the package."
        )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, file in files.items():
            archive.writestr(zipfile.ZipInfo(name.as_posix()), file.read_bytes())
    return buffer.getvalue()


def _files(path: Path, rules: list[tuple[Path, GitIgnoreSpec]]) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and not (path / "pyvenv.cfg").exists():
        texts = (
            file.read_text(errors="replace") for n in _IGNORE_FILES if (file := path / n).is_file()
        )
        rules = [*rules, *((path, GitIgnoreSpec.from_lines(text.splitlines())) for text in texts)]
        for entry in sorted(path.iterdir()):
            end = "/" if entry.is_dir() else ""
            ignored = any(spec.match_file(f"{entry.relative_to(at)}{end}") for at, spec in rules)
            if entry.name not in ("__pycache__", ".git") and not ignored:
                yield from _files(entry, rules) if os.access(entry, os.R_OK) else ()
