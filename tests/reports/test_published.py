"""Tables of scores as papers print them."""

import pytest

from reports import InputError
from reports.render.frames import cells_frame
from tests.reports.views import means, note, ranking, shown

COSTS = ["Time (s)", "Params (K)", "#Params", "Train time / epoch (ms)", "Peak GPU memory (GB)"]
COSTS += ["FLOPs", "Nodes (avg)", "Avg. degree", "# Features", "No. of graphs", "Speed-up", "MAE"]


def cells(report):
    rows = cells_frame(report).dropna(subset="mean").itertuples()
    return {(row.method, row.dataset, row.metric): round(row.mean, 10) for row in rows}


@pytest.mark.parametrize(("title", "metric"), [("MCC", "mcc"), ("R²", "r2"), ("$R^2$", "r2")])
@pytest.mark.parametrize("values", [("0.45", "-0.5"), ("45", "-50"), ("45%", "-50%")])
def test_a_coefficient_may_be_negative_or_in_percent(report_of, title, metric, values):
    report = report_of(f"Method,X ({title})\nA,{values[0]}\nB,{values[1]}\n")
    assert cells(report) == {("A", "X", metric): 0.45, ("B", "X", metric): -0.5}
    assert list(ranking(report).index) == ["A", "B"] and not report.board.metrics[0].unit


@pytest.mark.parametrize("title", COSTS)
def test_a_cost_or_a_size_is_not_a_data_set(report_of, title):
    report = report_of(f"Method,X,{title}\nA,70,90\nB,80,12\n")
    assert means(report) == {("A", "X"): 0.7, ("B", "X"): 0.8}
    assert title in note(report, "Left out")


@pytest.mark.parametrize("title", COSTS[:-1])
def test_nor_is_it_a_method(report_of, title):
    report = report_of(f"Method,X\nA,70\nB,80\n{title},1200\n")
    assert list(ranking(report).index) == ["B", "A"]


def test_names_that_only_mention_a_cost_are_kept(report_of):
    names = ["Time-GNN", "2 layers", "No edges", "Ours (500k params)", "Degree", "GIN (MSE)"]
    text = "Method,size,CIFAR10 (100k params)\n" + "".join(f"{name},70,60\n" for name in names)
    assert set(means(report_of(text))) == {
        (name, dataset) for name in names for dataset in ["size", "CIFAR10 (100k params)"]
    }


def test_the_time_on_a_data_set_gets_a_table_of_its_own(report_of):
    report = report_of("Method,DD,DD time (s)\nA,70,90\nB,80,12\n")
    assert means(report) == {("A", "DD"): 0.7, ("B", "DD"): 0.8}
    assert [entrant.label for entrant in report.boards[1].grid.entrants] == ["B", "A"]


MARKS = [
    "¹",
    "¹²",
    "¹,²",
    "ᵃ",
    "⁽³⁾",
    "①",
    " [3]",
    "[3, 4]",
    "[a]",
    "^1",
    "$^{12}$",
    "<sup>2</sup>",
]
MARKS += ["$^\\dagger$", " (1)", " (2nd)", " (+1.2)", " (-0.4%)", " (↑1.2)", " ↑"]


@pytest.mark.parametrize("mark", MARKS)
def test_a_mark_is_no_part_of_the_number(report_of, mark):
    report = report_of(f"Method\tX\tY\nA\t89.4{mark}\t76.2 ± 2.8{mark}\n")
    assert shown(report).loc["A", ["X", "Y"]].tolist() == ["89.4", "76.2 ± 2.8"]
    assert note(report, "Footnote marks")


def test_brackets_that_hold_deviations_still_do(report_of):
    report = report_of("Method,X,Y,Z\nA,89.4 (4),76.2 (2.8),80 (3)\n")
    assert shown(report).iloc[0, :3].tolist() == ["89.4 ± 4.0", "76.2 ± 2.8", "80.0 ± 3.0"]
    assert not any("Footnote" in text for text in report.notes)


@pytest.mark.parametrize("cell", ["89.4 1", "89.4*1", "89.4_{5}", "89.4₅", "10⁻³", "89.4^{5.6}"])
def test_digits_that_stand_apart_never_join(report_of, cell):
    with pytest.raises(InputError, match=r"line 3: .* is not a score"):
        report_of(f"Method,X\nA,80\nB,{cell}\n")


def test_a_marked_data_set_meets_its_namesake(report_of):
    report = report_of("Method,NCI1¹\nA,70\n", "Method,NCI1 [4]\nB,80\n")
    assert means(report) == {("A", "NCI1"): 0.7, ("B", "NCI1"): 0.8}


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"Method;{title}\nA;0.10 ± 0.01\nB;0.50 ± 0.05\n"
            for title in [
                *("X (MAE)", "X MAE", "X_rmse", "X [Test MAE]", "X (RMSE ↓)", "X ↓", "X (↓)"),
                *("X $\\downarrow$", "X (lower is better)", "X (MAE, lower is better)", "ZINC"),
            ]
        ),
        "Table 3: test MAE\nMethod,X\nA,0.10 ± 0.01\nB,0.50 ± 0.05\n",
        "Method,X\nA,0.10 ± 0.01\nB,0.50 ± 0.05\nLower is better\n",
        "Method,X\n,↓\nA,0.10 ± 0.01\nB,0.50 ± 0.05\n",
        "Dataset,A,B\nX (MAE),0.10 ± 0.01,0.50 ± 0.05\n",
        "method,dataset,metric,mean,std\nA,X,FID↓,0.1,0.01\nB,X,FID↓,0.5,0.05\n",
    ],
)
def test_a_table_says_that_lower_is_better(report_of, text):
    report = report_of(text)
    assert shown(report).iloc[:, 0].to_dict() == {"A": "0.10 ± 0.01", "B": "0.50 ± 0.05"}
    assert list(shown(report).index) == ["A", "B"]
    assert report.board.grid.columns[0].dataset in ("X", "ZINC")


@pytest.mark.parametrize("lower_is_better", [None, True, False])
def test_each_column_keeps_its_own_direction(report_of, lower_is_better):
    text = "Method,X ↓,Y ↑,Z (RMSE)\nA,0.1,0.8,0.5\nB,0.5,0.75,0.9\n"
    report = report_of(text, lower_is_better=lower_is_better)
    assert ranking(report)["rank"].to_dict() == {"A": 1, "B": 2}
    assert len(report.board.grid.columns) == 3


def test_a_direction_that_was_not_stated_is_noted_and_can_be_set(report_of):
    text = "Method,ESOL\nA,0.5\nB,0.9\n"
    assert "ESOL" in note(report_of(text), "lower was taken to be better")
    for options in [{"lower_is_better": False}, {"metric": "r2"}]:
        assert list(ranking(report_of(text, **options)).index) == ["B", "A"]


def test_unnamed_errors_take_the_metric_of_the_other_source(report_of):
    report = report_of("Method,X ↓\nA,0.5\n", "method,dataset,mae\nB,X,0.4\n")
    assert cells(report) == {("A", "X", "mae"): 0.5, ("B", "X", "mae"): 0.4}


@pytest.mark.parametrize(
    "text",
    [
        "Method,X,,Y,\n,Acc,F1,Acc,F1\nA,80,70,75,71\n",
        "Our results\n,X,,Y,,\nMethod,Acc,F1,Acc,F1,Avg. rank\nA,80,70,75,71,1\n",
        ",X,X,Y,Y\n,Acc,F1,Acc,F1\nmethod,,,,\nA,80,70,75,71\n",
        ",Accuracy (%),,F1,\nMethod,X,Y,X,Y\nA,80,75,70,71\n",
        "Method,X,,,Y,\n,Acc,std,F1,Acc,F1\nA,80,1,70,75,71\n",
        "Dataset,A,\n,Acc,F1\nX,80,70\nY,75,71\n",
        "Method,X Acc,X F1,Y (Acc),Y (F1)\nA,80,70,75,71\n",
        "| Method | X | | Y | |\n|-|-|-|-|-|\n| | Acc | F1 | Acc | F1 |\n| **A** |80|70|75|71|\n",
    ],
)
def test_a_header_in_two_rows(report_of, text):
    values = {("X", "accuracy"): 0.8, ("X", "f1"): 0.7, ("Y", "accuracy"): 0.75, ("Y", "f1"): 0.71}
    assert cells(report_of(text)) == {("A", *key): value for key, value in values.items()}


@pytest.mark.parametrize(
    "text",
    [
        "Method,X,,Y,\n,mean,std,mean,std\nA,80,1,75,2\n",
        "Method,X,Y\n,(%),(%)\nA,80±1,75±2\n",
        ",Molecules,Social\nMethod,X,Y\nA,80±1,75±2\n",
        "Method,Molecules,\n,X,Y\nA,80±1,75±2\n",
        "Table 1, our results\nMethod,X,Y\nA,80±1,75±2\n",
        ",Net,X,Y\n0,A,80±1,75±2\n",
        'Method,X,Y\nA,80±1,75±2\n"-" means not reported\n',
    ],
)
def test_other_headers(report_of, text):
    assert shown(report_of(text)).loc["A", ["X", "Y"]].tolist() == ["80.0 ± 1.0", "75.0 ± 2.0"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("X,Y\n84.4 ± 1.8,74.1 ± 3.2\n80.2 ± 3.9,88.9 ± 4.8\n", {}, "no method names"),
        ("X,Y\n84,74\nOOM,88\n", {}, "no method names"),
        (",X,Y\n0,0.84,0.74\n1,0.8,0.88\n", {}, "no method names"),
        ("Method,X (MAE ↑)\nA,0.5\n", {}, "mae both higher and lower"),
        ("Method,X (MAE),Y (AUC)\nA,.5,.7\n", {"lower_is_better": True}, "contradicts auroc"),
        ("Method,,X,,,Y,\n,Acc,F1,AP,Acc,F1,AP\nA,1,2,3,4,5,6\n", {}, "nothing above 'Acc'"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(report_of, text, options, message):
    with pytest.raises(InputError, match=message):
        report_of(text, **options)
