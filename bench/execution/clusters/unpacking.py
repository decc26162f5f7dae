"""What a cluster's worker runs first. It may import nothing of ours, which is not there yet."""

import importlib
import io
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import ray


class Installer:
    """Puts the code first on the import path of each other process that unpickles it."""

    def __init__(self, archive: bytes, digest: str) -> None:
        self._archive, self._digest = ray.put(archive), digest
        self._driver = ray.get_runtime_context().get_worker_id()
        self._working_directory = str(Path.cwd())

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        context = ray.get_runtime_context()
        if context.get_worker_id() == self._driver:
            return
        session = Path(context.get_temp_dir(), context.get_session_name())
        folder = session / f"cosgnn-code-{self._digest}"
        if not folder.is_dir():
            self._unpack(folder)
        # Ray puts the driver's working directory first, where a stray file may hide a package.
        sys.path.sort(key=lambda entry: entry == self._working_directory)
        sys.path.insert(0, str(folder))
        importlib.invalidate_caches()

    def _unpack(self, folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            zipfile.ZipFile(io.BytesIO(ray.get(self._archive))).extractall(Path(scratch, "code"))
            try:
                Path(scratch, "code").rename(folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another worker of this node was quicker.
                    raise
