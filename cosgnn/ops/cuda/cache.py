"""Triton's cache of compiled kernels, made to survive being full, damaged or read-only."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from triton.runtime.cache import FileCacheManager

from cosgnn.cache import is_intact, spare_folder, write_checked


class CheckedCache(FileCacheManager):
    """Files carry a checksum, and go to the spare folder if Triton's own does not take them."""

    def __new__(cls, key: str, override: bool = False, dump: bool = False) -> Any:
        # Those two folders are for debugging, and their files are edited by hand.
        return FileCacheManager(key, override, dump) if override or dump else super().__new__(cls)

    def __init__(self, key: str, override: bool = False, dump: bool = False) -> None:
        with suppress(OSError):
            super().__init__(key)

    def has_file(self, filename: str) -> bool:
        return self.get_file(filename) is not None

    def get_file(self, filename: str) -> str | None:
        return next((str(path) for path in self._places(filename) if is_intact(path)), None)

    def get_group(self, filename: str) -> dict[str, str] | None:
        for path in filter(is_intact, self._places(f"__grp__{filename}")):
            group = json.loads(path.read_bytes())["child_paths"]
            if all(is_intact(Path(child)) for child in group.values()):
                return group
        return None

    def put(self, data: Any, filename: str, binary: bool = True) -> str:
        content = data if isinstance(data, bytes) else str(data).encode()
        for path in self._places(filename):
            try:
                write_checked(path, content)
                return str(path)
            except OSError as error:
                failure = error
        raise failure

    def _places(self, filename: str) -> Iterator[Path]:
        yield Path(self.cache_dir, filename)
        with suppress(OSError):
            yield spare_folder() / "triton" / self.key / filename
