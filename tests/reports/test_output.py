import json
import subprocess
import sys

import pytest

import reports
from reports import InputError, output
from reports.output import MANIFEST, write_files

TABLE = "Method,X,Y\nA,0.9,0.8\nB,0.7,0.6\n"


def contents(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_rebuilding_removes_stale_figures_and_nothing_else(csv_file, tmp_path):
    source = csv_file(TABLE)
    reports.build(source, tmp_path)
    assert (tmp_path / "figures/critical-difference.pdf").exists()
    (tmp_path / "figures/mine.png").write_text("mine")
    (tmp_path / "figures/critical-difference.png").write_text("retouched")
    reports.build(source, tmp_path, figures=False)
    assert contents(tmp_path / "figures") == {
        "mine.png": b"mine",
        "critical-difference.png": b"retouched",
    }
    assert source.read_text() == TABLE


def test_a_users_own_file_is_never_replaced(csv_file, tmp_path):
    source = csv_file(TABLE)
    (tmp_path / "report.tex").write_text("my thesis")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not from an earlier report"):
        reports.build(source, tmp_path, figures=False)
    assert contents(tmp_path) == before


def test_an_edited_file_is_kept_aside(csv_file, tmp_path):
    source = csv_file(TABLE)
    reports.build(source, tmp_path, figures=False)
    for number in (1, 2):
        (tmp_path / "leaderboard.tex").write_text(f"edit {number}")
        report = reports.build(source, tmp_path, figures=False)
        assert f"leaderboard.edited-{number}.tex" in report.notes[-1]
    assert (tmp_path / "leaderboard.edited-1.tex").read_text() == "edit 1"
    assert "toprule" in (tmp_path / "leaderboard.tex").read_text()


def test_a_source_is_never_replaced_even_if_a_report_wrote_it(csv_file, tmp_path):
    first = reports.build(csv_file(TABLE), tmp_path / "out", figures=False)
    with pytest.raises(InputError, match="overwrite its source"):
        reports.build(tmp_path / "out/cells.csv", tmp_path / "out", figures=False)
    again = reports.build(tmp_path / "out/cells.csv", tmp_path / "other", figures=False)
    assert again.leaderboard().equals(first.leaderboard())


def test_out_is_a_file(csv_file):
    with pytest.raises(InputError, match="Cannot write"):
        reports.build(csv_file(TABLE), csv_file("taken"), figures=False)


def test_an_interrupted_write_can_be_redone(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": b"1", "b": b"1"}, [])
    write = output.atomic_write

    def write_until_b(path):
        if path.name == "b":
            raise KeyboardInterrupt
        return write(path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(output, "atomic_write", write_until_b)
        write_files(tmp_path, {"a": b"2", "new": b"2", "b": b"2"}, [])
    assert write_files(tmp_path, {"a": b"3", "b": b"3"}, []) == []
    assert contents(tmp_path) == {"a": b"3", "b": b"3"}


def test_the_list_of_files_cannot_reach_outside_its_folder(tmp_path):
    write_files(tmp_path / "out", {"a": b"1"}, [])
    (tmp_path / "a").write_bytes(b"1")
    manifest = tmp_path / "out" / MANIFEST
    manifest.write_text(manifest.read_text().replace('"a"', '"../a"'))
    write_files(tmp_path / "out", {"b": b"1"}, [])
    assert (tmp_path / "a").exists()


def test_a_report_imports_neither_torch_nor_ray(csv_file, tmp_path):
    script = (
        "import json, sys, reports\n"
        "early = list(sys.modules)\n"
        "reports.build(*sys.argv[1:])\n"
        "print(json.dumps([early, list(sys.modules)]))"
    )
    command = [sys.executable, "-c", script, csv_file(TABLE), tmp_path / "out"]
    early, late = map(set, json.loads(subprocess.check_output(command)))
    assert "pandas" not in early
    assert late & {"seaborn", "torch", "ray"} == {"seaborn"}
