from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from reports.csv_text import read_csv, write_csv
from reports.figures import gallery
from reports.figures.canvas import BLUE, ORANGE, STYLE
from reports.figures.critical_difference import critical_difference
from reports.options import Options
from reports.result import analyse
from tests.reports.runs import write_run, write_timing


@pytest.fixture(scope="module", params=[2, 30])
def reports(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    methods = [f"method-{'x' * (index % 12)}{index}" for index in range(request.param)]
    variants = {f"{depth} layers": {"num_layers": depth} for depth in (2, 3)}
    datasets = ["MUTAG", "REDDIT-MULTI-5K"][: 1 + (request.param > 2)]
    run = write_run(folder / "run", methods, datasets, 3, trials=8, epochs=5, variants=variants)
    results = read_csv(run / "results.csv")
    varied = [results[results.method == methods[0]].assign(variant=name) for name in variants]
    write_csv(pd.concat([results, *varied]), run / "results.csv")
    points = results.assign(x=results.value, y=results.train_seconds, **{"class": results.metric})
    write_csv(points, run / "embeddings.csv")
    timing = write_timing(folder / "timing", methods, ["MUTAG"])
    # Only a board of one data set, or of many, has a figure of significance.
    others = pd.DataFrame(np.random.default_rng(0).random((len(methods), 6)), methods)
    others.add_prefix("set").to_csv(folder / "many.csv")
    return analyse([run, timing], Options()), analyse([folder / "many.csv"], Options())


@pytest.mark.parametrize("draw", gallery.OF_SCORES + gallery.OF_ANY)
def test_nothing_is_cut_off_and_no_labels_collide(reports, draw):
    with mpl.rc_context(STYLE):
        figure = (draw(reports[0]) or draw(reports[1])).figure
        renderer = FigureCanvasAgg(figure).get_renderer()
        drawn = figure.get_tightbbox(renderer)
        labels = [text.get_window_extent(renderer) for axes in figure.axes for text in axes.texts]
    assert min(drawn.min) >= 0
    assert all(drawn.max <= figure.get_size_inches())
    assert not any(a.padded(-1).overlaps(b.padded(-1)) for a, b in combinations(labels, 2))


@pytest.mark.parametrize("reference", [None, "m3"])
def test_bars_never_join_methods_that_differ(report_of, reference):
    scores = np.random.default_rng(1).normal(np.linspace(0.8, 0.7, 12)[:, None], 0.02, (12, 14))
    table = pd.DataFrame(scores).rename(index="m{}".format, columns="d{}".format)
    report = report_of(table.to_csv(), reference=reference)
    board = report.board
    significant = board.pairs_holm <= 0.05
    significant[board.reference] |= board.reference_holm <= 0.05
    bars = [line.get_xdata() for line in critical_difference(report).figure.axes[0].lines]
    assert len(bars) > 1
    for low, high in bars:
        joined = np.flatnonzero((low <= board.ranks) & (board.ranks <= high))
        assert not significant[np.ix_(joined, joined)].any()


def test_a_method_has_one_colour_and_each_data_set_its_own_classes(report_of, tmp_path):
    run = write_run(tmp_path / "run", ["kernel", "a", "b"], [*"XY"], 9, trials=3, epochs=3)
    write_csv(read_csv(run / "curves.csv").query("method != 'kernel'"), run / "curves.csv")
    classes = [("X", name) for name in range(12)] + [("Y", -1), ("Y", 1)]
    points = pd.DataFrame(classes, columns=["dataset", "class"])
    write_csv(points.assign(method="a", variant="", x=0, y=0), run / "embeddings.csv")
    report = report_of(run)

    def colours(legend):
        keys = zip(legend.get_texts(), legend.legend_handles, strict=True)
        return {text.get_text(): key.get_color() for text, key in keys}

    progress, curves = (
        colours(draw(report).figure.legends[0])
        for draw in (gallery.search_progress, gallery.training_curves)
    )
    assert progress["kernel"] != progress["a"] == curves["a"] != curves["b"] == progress["b"]
    two = colours(gallery.embeddings(report).figure.axes[1].get_legend())
    assert two == {"-1": BLUE, "1": ORANGE}


def test_drawing_leaves_matplotlib_as_it_was_and_repeats(report_of):
    report = report_of("Method,X\nA,0.9\nB,0.7\n")
    with mpl.rc_context({"text.usetex": True, "font.size": 20}):
        first = gallery.draw_figures(report)
        assert (mpl.rcParams["text.usetex"], mpl.rcParams["font.size"]) == (True, 20)
    assert first == gallery.draw_figures(report)
    assert all(image.png[1:4] == b"PNG" and b"/Type3" not in image.pdf for image in first)


def test_progress_is_the_best_so_far_averaged_over_folds(report_of, tmp_path):
    run = write_run(tmp_path / "run", ["=a"], ["007"], folds=2, trials=3)
    fits = read_csv(run / "fits.csv").assign(score=[0.5, np.nan, 0.7, 0.6, 0.8, 0.4])
    write_csv(fits[::-1], run / "fits.csv")
    progress = report_of(run).histories.progress
    assert list(progress["score"]) == pytest.approx([0.55, 0.65, 0.75])
    assert set(progress["dataset"]) == {"007"}


def test_a_method_without_a_training_loss_has_no_curve(report_of, tmp_path):
    run = write_run(tmp_path / "run", ["kernel"], ["X"], epochs=1)
    write_csv(read_csv(run / "curves.csv").assign(train_loss=np.nan), run / "curves.csv")
    assert gallery.training_curves(report_of(run)) is None


def test_curves_end_when_most_folds_have_stopped(report_of, tmp_path):
    run = write_run(tmp_path / "run", ["a"], ["X"], folds=3, epochs=6)
    curves = read_csv(run / "curves.csv").query("epoch <= 2 * fold + 1")
    write_csv(curves, run / "curves.csv")
    expected = curves.groupby("epoch")["validation_loss"].mean()[:4]
    assert list(report_of(run).histories.curves["validation_loss"]) == pytest.approx(list(expected))
