"""Finding the files of one TU data set in a zip or a folder."""

import re
from dataclasses import dataclass
from pathlib import Path

from cosgnn.data.graphs import FEATURES
from cosgnn.data.io.files import File, hash_files, list_files, reading
from cosgnn.data.io.text import TextFile
from cosgnn.errors import InputError

_REQUIRED = ("A", "graph_indicator")
_PARTS = (*_REQUIRED, "graph_labels", "graph_attributes", *FEATURES)
_EDGE_FILE = re.compile(r"(.+)_A\.txt", re.IGNORECASE)
_PART_FILE = re.compile(rf"(.+)_({'|'.join(_PARTS)})\.txt", re.IGNORECASE)


@dataclass(frozen=True)
class TUFiles:
    """Where the parts of a data set are."""

    name: str
    container: Path
    """A zip or a folder."""
    members: dict[str, str]
    """For each part that is there (A, graph_labels, ...), its path inside the container."""

    def read(self, part: str) -> TextFile:
        if part not in self.members:
            other = {"graph_labels": "graph_attributes", "graph_attributes": "graph_labels"}[part]
            remedy = "Ask for regression" if part == "graph_labels" else "Leave regression out"
            raise InputError(
                f"{self.container} has no {self.members['A'][: -len('A.txt')]}{part}.txt. "
                + (f"{remedy} to use its {other}." if other in self.members else "Add the file.")
            )
        file = File(self.container, self.members[part])
        return TextFile(file.place, file.read_utf8())

    def content_hash(self) -> str:
        """A hash that changes whenever one of the files does."""
        if self.container.is_dir():
            return hash_files(File(self.container, member) for member in self.members.values())
        return hash_files([File(self.container.parent, self.container.name)]) + self.members["A"]


def find_tu_files(path: Path) -> TUFiles:
    """Find the data set in a zip or a folder, or the one that a text file is part of.

    Of several sets, the one that the zip or folder is named for is taken.
    """
    with reading(path):
        name = path.resolve().name.removesuffix(".zip")
        if path.is_file() and (part_file := _PART_FILE.fullmatch(path.name)):
            name, path = part_file[1], path.parent
            start = f"{name}_".lower()
            paths = [file.name for file in path.iterdir() if file.name.lower().startswith(start)]
        else:
            paths = [file.member for file in list_files(path)]
    edge_file = _choose_edge_file(path, paths, name)
    prefix = edge_file[: -len("_A.txt")]
    by_lower_case = {member.lower(): member for member in paths}
    members = {}
    for part in _PARTS:
        if member := by_lower_case.get(f"{prefix}_{part}.txt".lower()):
            members[part] = member
        elif part in _REQUIRED:
            raise InputError(
                f"{path} has no {prefix}_{part}.txt. A TU data set needs NAME_A.txt and "
                "NAME_graph_indicator.txt in one folder."
            )
    return TUFiles(str(dataset_name(edge_file)), path, members)


def is_tu_set(path: Path) -> bool:
    """Whether the required files are there."""
    try:
        find_tu_files(path)
    except InputError:
        return False
    return True


def dataset_name(member: str) -> str | None:
    """NAME, if the path is that of a NAME_A.txt."""
    match = _EDGE_FILE.fullmatch(member.replace("\\", "/").rpartition("/")[2])
    return match[1] if match else None


def is_tu_part(name: str) -> bool:
    return bool(_PART_FILE.fullmatch(name))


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
