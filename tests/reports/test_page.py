"""The page in a browser, sent without its folder, as a reader would use it."""

import io
import re
import shutil
import subprocess
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
import yaml

import bench
import reports
from reports.csv_text import read_csv
from tests.reports.runs import NAMES, write_run, write_timing

KINDS = ["one set", "many sets", "timing", "published"]
LAPTOP, PHONE = 1280, 375
SETS = ["_X&<i>", "@Y$", *(f"set-{number}" for number in range(8))]
QUESTIONS = ["winner", "cost", "settings", "mistakes", "paper"]


def one_set(folder):
    study = {"methods": "wl,majority,auto", "datasets": "demo-cycles", "folds": 3, "trials": 2}
    return bench.sweep(out=folder / "run", serial=True, report=False, **study).folder


def many_sets(folder):
    failures = [{"method": NAMES[5], "dataset": SETS[0], "fold": 2, "reason": "<u>no</u> $x_1"}]

    def kept(rows):
        return (rows.method != NAMES[5]) | (rows.dataset != SETS[0])

    return write_run(folder / "run", NAMES, SETS, 3, keep=kept, scores=2, failures=failures)


def timing(folder):
    return write_timing(folder / "timing", [*"abc"], [*"XY"])


def published(folder):
    means = np.random.default_rng(0).normal(np.linspace(85, 70, 17)[:, None], 3, (17, 12))
    table = pd.DataFrame(means).map("{:.1f}±2.5".format)
    table.rename(index="method-{}".format, columns="DATA-SET-{}".format).to_csv(folder / "t.csv")
    return folder / "t.csv"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Gives a kind's report, its source and its folder, which are made on first use."""
    writers = dict(zip(KINDS, [one_set, many_sets, timing, published], strict=True))

    @cache
    def build(kind):
        folder = tmp_path_factory.mktemp("author")
        source = writers[kind](folder)
        return reports.build(source, folder / "out"), source, folder / "out"

    return build


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    offline += ["--disable-quic", "--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*offline, "--disable-gpu"])


@pytest.fixture(scope="module")
def tab(browser):
    """One for all tests, since a new one takes longer than most of them."""
    tab, events = browser.new_page(offline=True), []
    tab.set_default_timeout(180_000)
    for name in ("pageerror", "dialog", "console", "request"):
        tab.on(name, lambda event: events.append(getattr(event, "url", event)))
    return tab, events


@pytest.fixture
def visit(tab, built, tmp_path):
    """Opens a kind's page, moved away from its folder. It may load nothing and raise nothing."""
    page, events = tab
    address = (tmp_path / "index.html").as_uri()

    def go(kind, width=LAPTOP):
        shutil.copy(built(kind)[2] / "index.html", tmp_path)
        events.clear()
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(address)
        return page

    yield go
    assert [event for event in events if not str(event).startswith("blob:")] == [address]


def frame_of(table):
    texts = "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
    header, *rows = table.evaluate(texts)
    return pd.DataFrame(rows, columns=header)


def leaderboard(page):
    return page.locator("#winner table").first


def saved(page, button):
    with page.expect_download() as download:
        button.press("Enter")
    return download.value.path().read_bytes()


def open_cell(page, method, dataset):
    page.locator("#chooser [name=row]").select_option(label=method)
    page.locator("#chooser [name=column]").select_option(label=dataset)
    page.locator("#chooser button").press("Enter")
    (dialog := page.get_by_role("dialog")).wait_for()
    return dialog


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
@pytest.mark.parametrize("kind", KINDS)
def test_the_page_answers_the_five_questions_in_order(built, visit, kind, width):
    (report, _, out), page = built(kind), visit(kind, width)
    assert page.eval_on_selector_all("section", "all => all.map(s => s.id)") == QUESTIONS
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    verdict, board = page.locator("#verdict"), frame_of(leaderboard(page))
    assert verdict.text_content().count(board["Method"][0]) and verdict.bounding_box()["y"] < 200
    assert board.equals(report.leaderboard()[list(board)])
    p_columns = {"timing": [], "published": ["p"]}.get(kind, ["p", "p (Holm)"])
    assert [name for name in board if name.startswith("p")] == p_columns

    cost, settings, mistakes = (page.locator(f"#{name}").inner_text() for name in QUESTIONS[1:4])
    if kind in KINDS[:2]:
        costs = frame_of(page.locator("#table-costs"))
        assert list(costs["Method"]) == list(board["Method"])
        assert (costs.filter(regex="Search|Prepro|Training|Inference|Param") != "–").to_numpy().sum(
            axis=1
        ).tolist() == [5] * len(board)
        assert mistakes.count("Worst-predicted graphs of") == len(report.board.grid.columns)
        assert "Labels against predictions" in mistakes
    else:
        assert ("Peak memory" if kind == "timing" else "no times or sizes") in cost
        assert "no predictions" in mistakes
    if kind == "published":
        assert "no settings" in settings
        assert "choose a score" not in page.locator(".hint").first.inner_text().lower()
        assert not leaderboard(page).locator("tbody button").count()
    else:
        dialog = open_cell(page, board["Method"][0], report.board.grid.columns[0].label)
        box = dialog.bounding_box()
        assert 0 <= box["x"] <= box["x"] + box["width"] <= width
        assert len(frame_of(dialog.locator("table").first)) == 3
        page.keyboard.press("Escape")

    assert min(page.evaluate("[...document.images].map(image => image.naturalWidth)")) > 0
    if width == PHONE:
        latex, csv = page.locator("#winner .table").first.locator(".action").all()
        assert saved(page, latex) == (out / "leaderboard.tex").read_bytes()
        assert read_table(saved(page, csv)) == report.leaderboard().to_numpy().tolist()
        figure = page.locator("figure .action").first
        assert saved(page, figure) == (out / figure.get_attribute("data-file")).read_bytes()


def read_table(content):
    frame = pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)
    return frame.map(lambda text: text.removeprefix("'")).to_numpy().tolist()


def test_a_heading_sorts_the_best_first_and_missing_cells_last(visit):
    table = leaderboard(visit("many sets"))
    for descending in (True, False):
        table.get_by_role("button", name=SETS[0]).click()
        *scores, last = frame_of(table)[SETS[0]]
        assert (scores, last) == (sorted(scores, reverse=descending), "failed")
    table = leaderboard(visit("timing"))
    table.get_by_role("button", name="X").click()
    assert list(frame_of(table)["Method"]) == [*"abc"]


def test_a_cell_leads_to_its_folds_and_their_settings(built, visit):
    page = visit("many sets")
    dialog = open_cell(page, NAMES[0], SETS[0])
    assert dialog.locator("h3").inner_text() == f"{NAMES[0]} on {SETS[0]}"
    shown = frame_of(dialog.locator("table").first)
    results = read_csv(built("many sets")[1] / "results.csv").query("metric == 'accuracy'")
    own = results[(results.method == NAMES[0]) & (results.dataset == SETS[0])]
    for title, name in [("Test", "value"), ("Validation", "validation_score")]:
        found = shown[f"{title} Accuracy (%)"].astype(float)
        assert list(found) == pytest.approx(list(100 * own[name]), abs=0.051)
    assert all(f'"lr": {lr},' in text for lr, text in zip(shown["lr"], own.config, strict=True))
    assert list(shown["epoch"].astype(int)) == list(own.epoch)

    # A selection that ends outside the dialog is no click on the page behind it.
    dialog.locator("h3").hover()
    page.mouse.down()
    page.mouse.move(2, 2)
    page.mouse.up()
    assert dialog.is_visible()
    page.mouse.click(2, 2)
    assert not dialog.is_visible()
    leaderboard(page).get_by_role("button", name="failed").click()
    assert "Fold 2 failed: <u>no</u> $x_1" in dialog.inner_text()


def test_the_settings_on_the_page_run_and_are_those_of_cosgnn_best(built, visit, tmp_path):
    page = visit("one set", PHONE)
    dialog = open_cell(page, "auto", "demo-cycles")
    assert "wl: " in frame_of(dialog.locator("table").first)["Members and weights"][0]
    page.keyboard.press("Escape")
    dialog = open_cell(page, "wl", "demo-cycles")
    assert list(frame_of(dialog.locator("table").first))[-2:] == ["depth", "cost"]
    (study := tmp_path / "study.yaml").write_bytes(saved(page, dialog.locator("[data-file]")))
    assert study.read_text() == dialog.locator("pre").text_content()

    best = bench.best_study(built("one set")[1])["per_dataset"]["demo-cycles"]["space"]
    again = bench.sweep(study, out=tmp_path / "again", serial=True, report=False)
    assert again.complete and list(again.fits.method) == ["wl"] * 3
    assert list(map(yaml.safe_load, again.fits.config)) == [best["methods"]["wl"]] * 3


@pytest.mark.parametrize("kind", KINDS)
def test_the_keyboard_reaches_a_cell_and_stops_on_nothing_hidden(visit, kind):
    page = visit(kind, PHONE)
    is_seen = """() => {
        const box = document.activeElement.getBoundingClientRect();
        const top = document.elementFromPoint(box.right - 3, box.top + box.height / 2);
        return document.activeElement.contains(top);
    }"""
    page.locator("nav a").last.focus()
    page.keyboard.press("Tab")
    for key in ["Right"] * 5 + ["Down"] * 2 + ["Left"]:
        page.keyboard.press(f"Arrow{key}")
        assert page.evaluate(is_seen)
    page.keyboard.press("Enter")
    if kind == "published":
        assert leaderboard(page).locator("[aria-sort]").count() == 1
    elif kind != "one set":
        page.get_by_role("dialog").wait_for()
        page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.textContent") == "LaTeX"


def test_all_pairs_keeps_both_names_in_sight_on_a_phone(visit):
    page = visit("published", PHONE)
    page.get_by_text("All pairs", exact=True).click()
    table = page.locator("#table-pairs")
    table.evaluate("table => { table.parentNode.scrollLeft = 9999 }")
    first, second = (cell.bounding_box() for cell in table.locator("thead .name").all())
    assert 0 < first["x"] <= second["x"] - first["width"] + 1 < PHONE / 3


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
@pytest.mark.parametrize("kind", KINDS)
def test_print_has_every_score(built, visit, kind):
    printed = visit(kind).pdf(format="A4", margin={"left": "1cm", "right": "1cm"})
    text = subprocess.check_output(["pdftotext", "-raw", "-", "-"], input=printed).decode()
    text = "".join(text.split())
    for table in built(kind)[0].score_tables:
        cells = ["".join(entry.text.split()) for row in table.rows for entry in row[1:]]
        assert [cell for cell in cells if cell not in text] == []


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_archive_has_each_download_compiles_and_holds_no_path(built, visit, tmp_path):
    page, source = visit("one set"), built("one set")[1]
    archive = zipfile.ZipFile(io.BytesIO(saved(page, page.locator("[data-file='report.zip']"))))
    offered = page.eval_on_selector_all("main [data-file]", "all => all.map(b => b.dataset.file)")
    assert set(offered) - set(archive.namelist()) == {"report.zip"}
    unoffered = (
        ".table:not(:has([data-file$='.tex'] + [data-file$='.csv'])), figure:not(:has(button))"
    )
    assert not page.locator(unoffered).count()
    contents = [page.content().encode(), *map(archive.read, archive.namelist())]
    assert not any(bytes(source.parent) in content for content in contents)

    archive.extractall(tmp_path)
    tables = "".join(rf"\input{{{name}}}" for name in offered if re.match(r"tables/.*tex", name))
    document = (tmp_path / "report.tex").read_text()
    (tmp_path / "report.tex").write_text(document.replace(r"\end{doc", tables + r"\end{doc"))
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "report.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
