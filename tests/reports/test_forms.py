"""Each form, read by the program that its users read it with."""

import csv
import html
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

import reports
from reports.csv_text import read_csv
from reports.render.latex import escape
from tests.reports.runs import NAMES, write_run

DATASETS = ["_X&<i>", "@Y$"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    failures = [{"method": NAMES[5], "dataset": DATASETS[0], "fold": 2, "reason": "<u>no</u> $x_1"}]

    def kept(rows):
        return (rows.method != NAMES[5]) | (rows.dataset != DATASETS[0])

    run = write_run(folder / "run", NAMES, DATASETS, 3, 1, 4, 3, kept, failures=failures)
    return reports.build(run, folder / "out"), run, folder / "out"


def test_markdown_renders_to_the_leaderboard(built):
    report, _, out = built
    page = MarkdownIt("commonmark").enable("table").render((out / "report.md").read_text())
    rows = [re.findall(r"<t[hd][^>]*>(.*)</t[hd]>", row) for row in page.split("</tr>")]
    texts = [[html.unescape(re.sub("</?(strong|em)>", "", cell)) for cell in row] for row in rows]
    table = report.leaderboard()
    assert texts[: len(table) + 1] == [list(table), *table.to_numpy().tolist()]
    assert not re.search("<[biu]>|<img src=x|<code>", page)
    assert all((out / link).exists() for link in re.findall('src="(figures.*?)"', page))


def test_csv_holds_no_formula_and_reads_back(built):
    *_, out = built
    assert sorted(read_csv(out / "ranking.csv")["method"]) == sorted(NAMES)
    for path in out.glob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert "'=1+1" in cells
        assert not any(cell.startswith(("=", "@")) for cell in cells)


def test_latex_marks_the_best_and_the_second(csv_file, tmp_path):
    reports.build(csv_file("Method,X\nA,0.9\nB,0.8\nC,0.7\nD,0.9\n"), tmp_path, figures=False)
    rows = re.findall(r"\{\}(\w) & (\S+) &", (tmp_path / "leaderboard.tex").read_text())
    best = r"\textbf{90.0}"
    assert rows == [("A", best), ("D", best), ("B", "80.0"), ("C", "70.0")]
    reports.build(csv_file("Method,X\nA,0.9\nB,0.8\nC,0.7\n"), tmp_path, figures=False)
    assert r"B & \underline{80.0}" in (tmp_path / "leaderboard.tex").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
class TestCompiled:
    def compile(self, folder):
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "report.tex"]
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
        return done.stdout

    def test_names_stay_text(self, built, tmp_path):
        shutil.copytree(built[2], tmp_path, dirs_exist_ok=True)
        self.compile(tmp_path)
        if not shutil.which("pdftotext"):
            pytest.skip("needs pdftotext")
        text = subprocess.check_output(["pdftotext", "report.pdf", "-"], cwd=tmp_path).decode()
        text = "".join(text.split())
        for part in ["<b>A", "B</b>", "=1+1", "[x]$5#1100%a|b", r"\input{x}", "[U+56FE]"]:
            assert part in text

    def test_every_character_compiles(self, tmp_path):
        body = escape("".join(map(chr, [*range(0x500), *range(0x2000, 0x2070), 0x1F600])))
        document = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
        (tmp_path / "report.tex").write_text(document, encoding="utf-8")
        assert "Output written" in self.compile(tmp_path)

    def test_a_large_table_fits_its_pages(self, csv_file, tmp_path):
        rows = [f"m{m},set{d},0.{m + 10}±0.01\n" for m in range(50) for d in range(20)]
        reports.build(csv_file("method,dataset,mean\n" + "".join(rows)), tmp_path, figures=False)
        assert not re.search("Overfull|too large", self.compile(tmp_path))
