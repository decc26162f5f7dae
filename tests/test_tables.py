"""The one table reader, through the data readers and the report that use it."""

import csv
import gzip
import io
import random
import tracemalloc
import zipfile

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

from cosgnn import tables
from cosgnn.data.io.files import File
from cosgnn.data.loading import load_dataset
from cosgnn.data.tabular.table_files import read_table
from cosgnn.errors import InputError
from reports.options import Options
from reports.result import analyse
from tests.reports.views import means, note


def text_of(rows, separator=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **dialect).writerows(rows)
    return text.getvalue()


def workbook(hidden=(), **sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def markdown(rows):
    lines = [f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in row)} |" for row in rows]
    rule = "|:--" * len(rows[0]) + "|"
    return "\n".join(["# Results, so far", "", lines[0], rule, *lines[1:], "", "A, b, c, d."])


def as_parquet(rows):
    content = io.BytesIO()
    parquet.write_table(pa.table(list(map(list, zip(*rows[1:], strict=True))), rows[0]), content)
    return content.getvalue()


def titled(rows):
    return [["Screen 7, as of May"], [], rows[0], [""] * len(rows[0]), *rows[1:]]


FORMS = {
    "plain.csv": lambda rows: text_of(rows, lineterminator="\n").encode(),
    "bom.csv": lambda rows: text_of(rows, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "windows.csv": lambda rows: ("sep=;\r\n" + text_of(rows, ";")).encode("cp1252"),
    "unicode.txt": lambda rows: text_of(titled(rows), "\t").encode("utf-16"),
    "big-endian.txt": lambda rows: ("\ufeff" + text_of(rows, "|")).encode("utf-16-be"),
    "mac.csv": lambda rows: text_of(titled(rows), lineterminator="\r").encode(),
    "packed.csv.gz": lambda rows: gzip.compress(text_of(rows, ";").encode("cp1252")),
    "joined.csv": lambda rows: text_of([*rows[:2], rows[0], *rows[2:]]).encode(),
    "readme.md": lambda rows: markdown(rows).encode(),
    "book.xlsx": lambda rows: workbook(Notes=[["Read me"]], Data=titled(rows)),
    "table.parquet": as_parquet,
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return File(tmp_path, name)

    return save


def rows_of(file, expected=("smiles", "label")):
    table = read_table(file, expected)
    columns = [table.cells(position).to_pylist() for position in range(len(table.names))]
    return [list(table.names), *map(list, zip(*columns, strict=True))]


@pytest.mark.parametrize("form", FORMS)
def test_a_table_saved_in_any_form_reads_the_same(saved, form):
    rng = random.Random(form)
    words = ["C[C@H](N)O", "F/C=C\\F", "007", "1,5", "a;b", "x|y", '5" disc', "µM", "é", "1 ± 2"]
    for _ in range(15):
        header = rng.sample(["smiles", "label", *rng.sample(["id", "IC50, µM", "n"], 2)], 4)
        body = [[rng.choice([*words, ""]) for _ in header] for _ in range(rng.randint(1, 6))]
        rows = [header, *([rng.choice(words), *row[1:]] for row in body)]
        assert rows_of(saved(FORMS[form](rows), form)) == rows


@pytest.mark.parametrize("form", FORMS)
def test_scores_saved_in_any_form_read_the_same(saved, form, tmp_path):
    rows = [["Method", "MUTAG", "DD"], ["GIN", "85,0 ± 4,3", "75"], ["Méthode", "80,5", "-"]]
    saved(FORMS[form](rows), form)
    expected = {("GIN", "MUTAG"): 0.85, ("GIN", "DD"): 0.75, ("Méthode", "MUTAG"): 0.805}
    assert means(analyse([tmp_path / form], Options())) == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_one_special_character_in_a_short_file(saved, encoding, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_BYTES", 3)
    for character in "±µé€†×°":
        for text in (character, f"a,b\r\n1{character}2\r\n", f"{character}-0\r"):
            assert saved(text.encode(encoding)).read_text().splitlines() == text.splitlines()


def test_a_wrapped_header_and_stray_quotes(saved):
    text = '"Screen 7\n"smiles","IC50\n(nM)"\nC,1\n"-" is none\nCC,"2\n3"\nN,4\n'
    file = saved(text)
    assert rows_of(file)[:3] == [["smiles", "IC50 (nM)"], ["C", "1"], ["- is none", ""]]
    assert read_table(file, ["smiles"]).where(3).endswith("line 8")


def test_a_workbook_s_cells_become_the_text_that_was_typed(saved):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [[], [None, "id", "label"], [None, 7, True], [], [None, "007", "#N/A"]]:
        book.active.append(row)
    book.active.append([None, 1e-7, 0.855])
    book.active["C6"].number_format = "0.0%"
    book.save(content)
    file = saved(content.getvalue(), "book.xlsx")
    assert rows_of(file)[1:] == [["7", "True"], ["007", "#N/A"], ["1e-07", "0.855"]]
    assert read_table(file, ["label"]).where(1).endswith("book.xlsx, row 5")


def test_of_several_sheets_the_one_with_the_table_is_read(saved, tmp_path):
    rows, legend = [["smiles", "label"], ["C", "1"]], [["label", "1 is active"]]
    file = saved(workbook(["Old"], Legend=legend, Old=rows, Data=rows), "book.xlsx")
    assert rows_of(file) == rows
    assert read_table(file, ["smiles"]).place.endswith("sheet 'Data'")
    with pytest.raises(InputError, match=r"several tables .*sheet 'Train', sheet 'Test'"):
        rows_of(saved(workbook(Train=rows, Test=rows), "book.xlsx"))
    with pytest.raises(InputError, match=r"several tables .*line 3, the table on line 11"):
        rows_of(saved(markdown(rows) + "\n\n" + markdown(rows)))
    saved(workbook(Legend=legend, Scores=[["Method", "X"], ["A", 0.5]]), "book.xlsx")
    assert "sheet 'Legend'" in note(analyse([tmp_path / "book.xlsx"], Options()), "Not read")


def test_edge_tables_as_workbooks(saved, tmp_path):
    parts = {
        "edges": [["graph_id", "source", "target"], [1, 0, 1], [1, 1, 2], [2, 0, 1]],
        "labels": [["graph_id", "label"], [1, 0], [2, 1]],
    }
    for name, rows in parts.items():
        for folder, content in [("xlsx", workbook(Data=rows)), ("csv", text_of(rows))]:
            (tmp_path / folder).mkdir(exist_ok=True)
            saved(content, f"{folder}/{name}.{folder}")
    saved(b"lock", "xlsx/~$edges.xlsx")
    assert load_dataset(tmp_path / "xlsx").fingerprint == load_dataset(tmp_path / "csv").fingerprint


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "smiles,label\n".encode("utf-16-le"), "is not text"),
        ("a.csv.gz", gzip.compress(b"smiles,label\n")[:-6], "Cannot unpack"),
        ("a.xlsx", workbook(Data=[["smiles"]])[:-99], "Cannot read .* as a workbook"),
        ("a.xlsx", workbook(), "is empty"),
        ("a.xlsx", workbook(Data=[["smiles"], *[[]] * 9999, {"XFD": 1}]), "as a workbook"),
        ("a.parquet", b"smiles,label\n", "Cannot read"),
    ],
    ids=range(6),
)
def test_what_is_no_table_is_refused(saved, name, content, message):
    with pytest.raises(InputError, match=message):
        rows_of(saved(content, name))


def test_bombs_are_refused_before_they_fill_the_memory(saved, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BOMB_BYTES", 2 << 20)
    book = io.BytesIO(workbook(Data=[["smiles"]]))
    with zipfile.ZipFile(book, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet9.xml", b" " * (4 << 20))
    bombs = {
        "a.csv.gz": gzip.compress(b"C,1\n" * (1 << 18)) * 1000,
        "a.xlsx": book.getvalue(),
        "a.parquet": as_parquet([["smiles"], *[["C" * 1000]] * 5000]),
    }
    tracemalloc.start()
    try:
        for name, content in bombs.items():
            with pytest.raises(InputError, match="unpacks to over 2 MiB"):
                rows_of(saved(content, name))
        # The largest unpacks to 1,000 MiB. gzip reads 128 KiB ahead, which counts 200 times.
        assert tracemalloc.get_traced_memory()[1] < 64 << 20
    finally:
        tracemalloc.stop()
