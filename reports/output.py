"""Write a report into a folder that may hold other files, without harming any of them."""

import hashlib
import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from cosgnn.cache import atomic_write
from cosgnn.errors import InputError

MANIFEST = "report-files.json"
"""Lists the files that reports wrote here, with their digests. Only those are ever replaced."""


def write_files(out: Path, files: dict[str, bytes], sources: Sequence[Path]) -> list[str]:
    """Write `files`, and remove what is left of an earlier report. Returns notes for the user."""
    owned = _read_manifest(out)
    protected = {source.resolve() for source in sources}
    digests = {name: [_digest(content)] for name, content in files.items()}
    edited = _check_targets(out, digests, owned, protected)
    try:
        for name in files:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
        # Claim the old and the new content first, so that an interrupted write can be redone.
        _write_manifest(out, owned | {name: owned.get(name, []) + digests[name] for name in files})
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(
            f"Cannot write to {out}: {error.strerror}. Choose another --out."
        ) from None

    notes = [f"Your edited {name} was kept as {_set_aside(out / name).name}." for name in edited]
    for name, content in files.items():
        with atomic_write(out / name) as file:
            file.write(content)
    for name in owned.keys() - files.keys():
        path = (out / name).resolve()
        removable = path.is_relative_to(out.resolve()) and path not in protected
        if removable and path.is_file() and _digest(path.read_bytes()) in owned[name]:
            path.unlink()
    _write_manifest(out, digests)
    return notes


def _check_targets(
    out: Path, digests: dict[str, list[str]], owned: dict[str, list[str]], protected: set[Path]
) -> list[str]:
    """Refuse to replace what is not ours. Returns the files of ours that were edited since."""
    edited = []
    for name, new in digests.items():
        path = out / name
        if path.resolve() in protected:
            raise InputError(f"The report would overwrite its source {path}. Choose another --out.")
        if not path.exists():
            continue
        if path.is_file() and _digest(path.read_bytes()) in owned.get(name, []) + new:
            continue
        if name not in owned:
            raise InputError(
                f"{path} exists and is not from an earlier report. "
                "Move it, or choose another --out."
            )
        edited.append(name)
    return edited


def _set_aside(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_manifest(out: Path) -> dict[str, list[str]]:
    path = out / MANIFEST
    if not path.is_file():
        return {}
    try:
        return dict(json.loads(path.read_bytes())["sha256"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a report's list of files. Choose another --out.") from None


def _write_manifest(out: Path, digests: dict[str, list[str]]) -> None:
    manifest = {"format_version": 1, "sha256": digests}
    with atomic_write(out / MANIFEST) as file:
        file.write(json.dumps(manifest, indent=1).encode())
