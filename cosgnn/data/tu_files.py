"""Finding the files of one TU data set in a zip or a folder."""

import hashlib
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from cosgnn.cache import content_hash
from cosgnn.data.text import TextFile
from cosgnn.errors import InputError

REQUIRED = ("A", "graph_indicator", "graph_labels")
OPTIONAL = ("node_labels", "node_attributes", "edge_labels", "edge_attributes")
MAX_FILE_BYTES = 8 << 30

_EDGE_FILE = re.compile(r"(.+)_A\.txt", re.IGNORECASE)
_PART_FILE = re.compile(rf"(.+)_({'|'.join(REQUIRED + OPTIONAL)})\.txt", re.IGNORECASE)


@dataclass(frozen=True)
class TUFiles:
    """Where the parts of a data set are."""

    name: str
    container: Path
    """A zip or a folder."""
    members: dict[str, str]
    """For each part that is there (A, graph_labels, ...), its path inside the container."""

    def read(self, part: str) -> TextFile:
        member = self.members[part]
        place = str(self.container / member)
        with _reading(self.container):
            if self.container.is_dir():
                _check_size(place, Path(place).stat().st_size)
                return TextFile(place, Path(place).read_bytes())
            with zipfile.ZipFile(self.container) as archive:
                _check_size(place, archive.getinfo(member).file_size)
                return TextFile(place, archive.read(member))

    def content_hash(self) -> str:
        """Changes whenever a byte of a part does."""
        inside = [self.container / member for member in self.members.values()]
        digests = []
        for path in inside if self.container.is_dir() else [self.container]:
            with _reading(self.container), path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        return content_hash(*self.members.values(), *digests)


def find_tu_files(path: Path) -> TUFiles:
    """The data set in a zip or a folder, at any depth; or the one that a text file is part of.

    Of several sets, the one that the zip or folder is named for is taken.
    """
    with _reading(path):
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a data set's zip, folder or name.")
        name = path.resolve().name.removesuffix(".zip")
        if path.is_dir():
            paths = list(files_in_folder(path))
        elif part_file := _PART_FILE.fullmatch(path.name):
            name, path = part_file[1], path.parent
            start = f"{name}_".lower()
            paths = [file.name for file in path.iterdir() if file.name.lower().startswith(start)]
        elif path.suffix.lower() == ".zip" or zipfile.is_zipfile(path):
            paths = _files_in_zip(path)
        else:
            raise InputError(f"{path} is not a TU data set. Give its zip or its folder.")
    edge_file = _choose_edge_file(path, paths, name)
    prefix = edge_file[: -len("_A.txt")]
    by_lower_case = {member.lower(): member for member in paths}
    members = {}
    for part in REQUIRED + OPTIONAL:
        if member := by_lower_case.get(f"{prefix}_{part}.txt".lower()):
            members[part] = member
        elif part in REQUIRED:
            raise InputError(
                f"{path} has no {prefix}_{part}.txt. A TU data set for classification needs "
                "NAME_A.txt, NAME_graph_indicator.txt and NAME_graph_labels.txt in one folder."
            )
    return TUFiles(str(dataset_name(edge_file)), path, members)


def is_tu_set(path: Path, *, verify: bool = False) -> bool:
    """Whether the required files are there and, with `verify`, can be unpacked."""
    try:
        files = find_tu_files(path)
        for part in files.members if verify else ():
            files.read(part)
    except InputError:
        return False
    return True


def dataset_name(member: str) -> str | None:
    """NAME, if the path is that of a NAME_A.txt."""
    match = _EDGE_FILE.fullmatch(member.replace("\\", "/").rpartition("/")[2])
    return match[1] if match else None


def files_in_folder(folder: Path) -> Iterator[str]:
    """Relative paths of the visible files at any depth. Links are followed, but not in circles."""
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(_visible(folders))
        inside = Path(parent).relative_to(folder).as_posix()
        prefix = "" if inside == "." else f"{inside}/"
        yield from (prefix + file for file in sorted(_visible(files)))


def _files_in_zip(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
    parts = {member: PurePosixPath(member.replace("\\", "/")).parts for member in members}
    return [member for member in members if len(_visible(parts[member])) == len(parts[member])]


def _visible(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.startswith(".") and name != "__MACOSX"]


def _choose_edge_file(container: Path, paths: list[str], wanted: str) -> str:
    found = {member: name for member in paths if (name := dataset_name(member))}
    if not found:
        raise InputError(
            f"{container} holds no TU data set: it has no file named NAME_A.txt. "
            "Give the zip or folder of one data set."
        )
    named = [member for member, name in found.items() if name.lower() == wanted.lower()]
    candidates = named or list(found)
    # PyG keeps the "cleaned" edition, with fewer graphs, beside the original.
    candidates = [member for member in candidates if "raw_cleaned/" not in member] or candidates
    if len(candidates) > 1:
        raise InputError(
            f"{container} holds {len(candidates)} data sets ({', '.join(candidates[:5])}). "
            "Give the path of one, or its name together with --data-dir."
        )
    return candidates[0]


def _check_size(place: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{place} has {size / 2**30:.1f} GiB of text; the limit is {MAX_FILE_BYTES >> 30} GiB "
            "a file. Use a sample of the graphs."
        )


@contextmanager
def _reading(container: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{container} is not a complete zip file ({error}). It may be truncated or damaged: "
            "download or copy it again."
        ) from None
    except RuntimeError as error:  # A password, or a compression that Python lacks.
        raise InputError(f"Cannot unpack {container} ({error}). Give it unpacked.") from None
    except OSError as error:
        place = error.filename or container
        raise InputError(f"Cannot read {place}: {error.strerror or error}.") from None
