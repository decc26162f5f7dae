"""Refuse to write results where they would vanish."""

import re
from pathlib import Path

from cosgnn.errors import InputError

# `Path` makes s3:/bucket of s3://bucket. A single letter is a Windows drive.
_URL = re.compile(r"[a-z][a-z0-9+.:-]+:[/\\]", re.IGNORECASE)
_RAY_SESSION = re.compile(
    r".*?/session_(?:\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d_\d+_\d+(?=/)"
    r"|[^/]+(?=/runtime_resources/|/artifacts/.+/working_dirs/))"
)


def check_lasting(out: str | Path) -> None:
    """Raise an `InputError` if `out`, a file or folder, is a URL or is in Ray's temporary files."""
    if _URL.match(str(out)):
        url = re.sub(r":[/\\]+(?!.*:[/\\])", "://", str(out))
        raise InputError(
            f"--out must be a path on a disk, and {url} is a URL. Write to a local or mounted "
            "disk, and copy the result there afterwards."
        )
    path = Path(out).expanduser().resolve()
    if _RAY_SESSION.match(f"{path.as_posix()}/"):
        raise InputError(
            f"{path} is in Ray's temporary files, which Ray deletes. A job with a working_dir and "
            "a Tune trial both start there. Give --out an absolute path on a disk that lasts."
        )
