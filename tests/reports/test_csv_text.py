import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from reports.csv_text import read_csv, write_csv

texts = st.text(st.sampled_from("='+-@\t\r\n\",; 1.eNAé"), max_size=6)


@given(st.lists(st.tuples(texts, st.floats(allow_infinity=False)), min_size=1))
@example([(text, 0.1 + 0.2) for text in ["NA", "007", "", "'=1", "=1", "'", "-1", "'-1", "a\rb"]])
def test_round_trip_is_exact(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("csv") / "frame.csv"
    frame = pd.DataFrame(rows, columns=["method", "value"]).assign(fold=3)
    write_csv(frame, path)
    pd.testing.assert_frame_equal(read_csv(path), frame, check_exact=True)


def test_formulas_are_disarmed_and_numbers_are_not(tmp_path):
    names = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "-1"]
    write_csv(pd.DataFrame({"=title": names, "value": -0.5}), tmp_path / "frame.csv")
    rows = list(csv.reader((tmp_path / "frame.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=title", *(f"'{name}" for name in names[:-1]), "-1"]
    assert {row[1] for row in rows[1:]} == {"-0.5"}


def test_a_failed_write_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken.csv").mkdir()
    with pytest.raises(OSError, match="taken"):
        write_csv(pd.DataFrame({"value": np.arange(3)}), tmp_path / "taken.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["taken.csv"]
