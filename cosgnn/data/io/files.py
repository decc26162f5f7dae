"""Files that may be loose, gzipped or inside a zip."""

import hashlib
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from cosgnn.cache import content_hash
from cosgnn.errors import InputError
from cosgnn.tables import WORKBOOK_SUFFIXES, check_size, read_bytes, read_utf8

SDF_SUFFIXES = (".sdf", ".sd", ".mol")


@dataclass(frozen=True)
class File:
    """A file inside a folder or a zip."""

    container: Path
    """A folder or a zip."""
    member: str

    @property
    def place(self) -> str:
        """How messages name the file."""
        return os.path.join(self.container, self.member)  # noqa: PTH118

    @property
    def path(self) -> PurePosixPath:
        """The path inside the container, without a final .gz."""
        member = self.member.replace("\\", "/")
        return PurePosixPath(member[:-3] if member.lower().endswith(".gz") else member)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the bytes as they are stored, so a gzipped file is not unpacked."""
        with reading(self.container):
            if self.container.is_dir():
                with open(self.place, "rb") as stream:  # noqa: PTH123
                    size = os.fstat(stream.fileno()).st_size
                    check_size(self.place, size, size)
                    yield stream
            else:
                with zipfile.ZipFile(self.container) as archive, self._open_in(archive) as stream:
                    yield stream

    def read(self) -> bytes:
        with self.open() as stream:
            return read_bytes(self.place, stream)

    def read_utf8(self) -> bytes:
        """Read the text as UTF-8 with Unix line ends, whichever way it was saved."""
        with self.open() as stream:
            return read_utf8(self.place, stream)

    def read_text(self) -> str:
        return self.read_utf8().decode()

    def _open_in(self, archive: zipfile.ZipFile) -> IO[bytes]:
        member = archive.getinfo(self.member)
        check_size(self.place, member.file_size, member.compress_size)
        return archive.open(member)


def read_many(files: list[File]) -> Iterator[bytes]:
    """Read files that share a container. A zip is opened only once."""
    if files[0].container.is_dir():
        yield from map(File.read, files)
        return
    with reading(files[0].container), zipfile.ZipFile(files[0].container) as archive:
        for file in files:
            with file._open_in(archive) as stream:
                yield read_bytes(file.place, stream)


def hash_files(files: Iterable[File]) -> str:
    """A hash that changes whenever a file's name or content does."""
    parts = []
    for file in files:
        with file.open() as stream:
            digest = hashlib.file_digest(stream, "sha256")  # type: ignore[call-overload]
        parts += [file.member, digest.hexdigest()]
    return content_hash(*parts)


def list_files(container: Path) -> list[File]:
    """The visible files of a folder or a zip, at any depth."""
    with reading(container):
        members = files_in_folder(container) if container.is_dir() else _files_in_zip(container)
        return [File(container, member) for member in members if not member.endswith("/")]


def without_originals(files: list[File]) -> list[File]:
    """Drop workbooks and SDFs if there is a plain table too, which was probably made from them."""
    plain = [file for file in files if file.suffix not in (*WORKBOOK_SUFFIXES, *SDF_SUFFIXES)]
    return plain or files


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
    # Excel keeps a lock file, ~$NAME.xlsx, beside a workbook that is open.
    return [name for name in names if not name.startswith((".", "~$")) and name != "__MACOSX"]


@contextmanager
def reading(container: Path) -> Iterator[None]:
    """Turn the errors of reading a folder or a zip into messages for the user."""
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
