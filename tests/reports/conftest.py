from itertools import count

import pytest

from reports.options import Options
from reports.result import analyse


@pytest.fixture
def csv_file(tmp_path):
    numbers = count()

    def write(text, name=None):
        path = tmp_path / (name or f"scores{next(numbers)}.csv")
        path.write_bytes(text.encode())
        return path

    return write


@pytest.fixture
def report_of(csv_file):
    """The result for sources given as paths or as CSV text, without writing any form of it."""

    def compute(*sources, **options):
        paths = [csv_file(source) if isinstance(source, str) else source for source in sources]
        return analyse(paths, Options(**options))

    return compute


@pytest.fixture(scope="session")
def paper(real_data):
    folder = real_data.parent / "paper"
    if not (folder / "table02.csv").exists():
        pytest.skip("the paper's tables are not beside COSGNN_DATA")
    return folder
