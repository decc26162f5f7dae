import pytest

from reports import InputError
from tests.reports.runs import write_run
from tests.reports.views import means, note, ranking, shown

EXPECTED = {("GIN", "MUTAG"): 0.85, ("GIN", "DD"): 0.75, ("GCN", "MUTAG"): 0.805}
LONG = "method,dataset,mean,std\nGIN,MUTAG,0.85,0.043\nGIN,DD,0.75,0.02\nGCN,MUTAG,0.805,0.05\n"
WIDE = "Method,MUTAG,DD\nGIN,85.0±4.3,75.0±2.0\nGCN,80.5±5.0,-\n"

SAME_TABLE = {
    "long": LONG,
    "wide": WIDE,
    "semicolons and decimal commas": LONG.replace(",", ";").replace(".", ","),
    "wide with semicolons": WIDE.replace(",", ";").replace(".", ","),
    "tabs": WIDE.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + LONG.replace("\n", "\r\n"),
    "title rows": "Table 2: accuracy, 10 folds\nsep=,\n,,,\n" + LONG,
    "title over a wide table": "Table 2, our results,\n\n" + WIDE,
    "empty rows and columns": "".join(f",{line},,\n,,,\n\n" for line in LONG.splitlines()),
    "letter case": "Model, DATA SET, Mean, SD\n" + LONG.split("\n", 1)[1] + "gcn,dd,-,\n",
    "repeated header and row": LONG + LONG,
    "footnote and section": WIDE.replace("GIN", "Networks\nGIN") + "Best in bold\n",
    "blank corner": WIDE.replace("Method", ""),
    "data sets down": "Dataset,GIN,GCN\nMUTAG,85.0±4.3,80.5±5.0\nDD,75.0±2.0,n/a\nAvg.,80,80.5\n",
    "data sets down, blank corner": ",GIN,GCN\nMUTAG,85±4.3,80.5±5\nDD,75±2,\n",
    "printed summaries": "Method,Year,MUTAG,DD,Avg. rank,p-value\nGIN,2019,85±4.3,75±2,1,-\n"
    "GCN,2017,80.5±5,—,2,0.5\nDifference,,4.5,,,\n",
    "method last": "MUTAG,DD,Method\n85±4.3,75±2,GIN\n80.5±5,,GCN\n",
    "row numbers and groups": ",Type,Method,MUTAG,DD\n0,MP,GIN,85±4.3,75±2\n1,-,GCN,80.5±5,\n",
    "std columns": "Method,MUTAG,MUTAG std,DD mean,std\nGIN,85,4.3,75,2\nGCN,80.5,5,,\n",
    "other spreads": "Method,MUTAG,DD\nGIN,**85.0** +/- 4.3,75.0% (2.0%)\nGCN,$80.5\\pm5.0$†,\n",
    "remarks": "method,dataset,mean,std,cited from\nGIN,MUTAG,0.85,0.043,a\nGIN,DD,0.75,0.02,b\n"
    "GCN,MUTAG,0.805,0.05,c\n",
    "units and totals": LONG.replace("std\n", "std\n,,[-],[-]\n") + "Total,,2.4,0.1\n",
    "a failed formula": WIDE.replace("-", "#DIV/0!"),
    "metric as a title": LONG.replace("mean", "Test Acc"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_table_as_people_save_it(report_of, form):
    report = report_of(SAME_TABLE[form])
    assert means(report) == EXPECTED
    assert shown(report).loc["GIN", ["MUTAG", "DD"]].tolist() == ["85.0 ± 4.3", "75.0 ± 2.0"]


HEAD = "method,dataset,value\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "A,X,0.85\nB,X,84.1\n", r"Percentages: line 3 \(B, X: 84.1\).*Fractions: line 2"),
        (HEAD + "A,X,0.85\nA,Y,85%\n", r"Percentages: line 3.*Fractions: line 2"),
        ("method,dataset,metric,value\nA,X,hits,0.5\nB,X,hits,60\n", "mixes percentages"),
        (HEAD + "A,X,0.85±4.3\n", "std a percentage on line 2"),
        (HEAD + "A,X,0.85\nB,X,0.7\nA,X,0.86\n", r"one cell: line 2 \(A, X: 0.85\), line 4"),
        ("Method,X,X\nA,0.8,0.9\n", "different values for one cell"),
        ("method,dataset,value,note\nA,X,.8,old\nA,X,.9,new\nB,X,.7,\n", "different values"),
        (HEAD + "A,X,0.85\nB,X,about 0.7\n", "line 3: 'about 0.7' is not a score"),
        (HEAD + "A,X,1.2.3\n", "line 2: '1.2.3' is not a number"),
        (HEAD + "A,X,0,85\n", "line 2: has 4 values, but the header on line 1 has 3"),
        (HEAD + 'A,X,0.5\nB,X,"1,234"\n', "line 3: '1,234' could be 1234 or a decimal"),
        (HEAD + "A,X,0.5\nB;X;0.6\n", "line 3: its cells are not separated by ','"),
        (HEAD + 'A,"X,0.5\nB,X,0.6\n', "line 2: .*Check its double quotes"),
        (HEAD + "A,X,0.5\n,Y,0.6\n", "line 3: the method is empty"),
        (HEAD + "A,X,0.5±-0.1\n", "std is negative on line 2"),
        ("method,dataset,accuracy\nA,X,850\n", "fraction or a percentage, but see line 2"),
        ("method,dataset,fold,value\nA,X,0,.5\nA,X,1,.7\nA,X,,.6\n", "no fold on line 4"),
        ("method,dataset,value,unit\nA,X,5,s\nB,X,900,ms\n", "in seconds and ms"),
        ("method,dataset,points\nA,X,0.5\n", "no column of scores among: method, dataset, points"),
        ("method,model,dataset,value\nA,B,X,0.5\n", "'method' and 'model' both give the method"),
        ("method,value\nA,0.5\n", "no dataset column"),
        ("method,accuracy,auroc\nA,0.5,0.6\n", "no dataset column"),
        ("method,dataset,value,\nA,X,0,85\n", "line 2: has a value beyond the header's 3"),
        (HEAD, "no scores below it"),
        ("", "holds no table"),
    ],
)
def test_a_doubtful_file_is_refused_by_line(report_of, text, message):
    with pytest.raises(InputError, match=message):
        report_of(text)


def test_files_that_are_not_tables(report_of, tmp_path):
    (tmp_path / "book.csv").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    for name, message in [("book.csv", "not text"), ("absent", "not exist"), (".", "neither")]:
        with pytest.raises(InputError, match=message):
            report_of(tmp_path / name)


def test_too_many_methods_are_refused(report_of):
    with pytest.raises(InputError, match="301 methods"):
        report_of(HEAD + "".join(f"m{index},X,0.5\n" for index in range(301)))


def test_oom_is_shown_and_is_not_a_zero(report_of):
    report = report_of(WIDE.replace("-", "OOM"))
    assert shown(report).loc["GCN", "DD"] == "OOM"
    assert ranking(report).loc["GCN", "n_pairs"] == 1


def test_what_is_left_out_is_named(report_of):
    text = note(report_of(SAME_TABLE["printed summaries"]), "Left out")
    assert all(name in text for name in ["Year", "Avg. rank", "p-value", "Difference"])


def test_a_row_of_means_is_not_a_fold(report_of):
    report = report_of("method,dataset,fold,value\nA,X,1,0.5\nA,X,2,0.7\nA,X,Mean,0.6\n")
    assert shown(report).loc["A", "X"] == "60.0 ± 14.1"


def test_a_readout_called_mean_is_a_method(report_of):
    assert set(ranking(report_of("Model,X\nMean,0.5\nMax,0.6\n")).index) == {"Mean", "Max"}


def test_names_that_differ_in_case_stay_apart_where_both_have_a_score(report_of):
    assert len(ranking(report_of(HEAD + "rGIN,X,0.5\nRGIN,X,0.6\n"))) == 2


def test_small_percentages_and_thousands(report_of):
    assert means(report_of(HEAD + "A,X,0.8%\nB,X,22\n")) == {("A", "X"): 0.008, ("B", "X"): 0.22}
    times = "method;dataset;metric;value\nA;X;runtime;1.234,5\nB;X;runtime;1,250\n"
    assert means(report_of(times)) == {("A", "X"): 1234.5, ("B", "X"): 1.25}


def test_extra_columns_are_part_of_the_key(report_of):
    rows = [f"{m},X,0.{5 + i},{noise}\n" for i, m in enumerate("AB") for noise in ("low", "high")]
    report = report_of("method,dataset,value,noise\n" + "".join(rows))
    assert list(shown(report))[:2] == ["X / high", "X / low"]
    rows = [f"{m},X,0.{5 + i},n{noise}\n" for i, m in enumerate("AB") for noise in range(6)]
    report = report_of("method,dataset,value,noise\n" + "".join(rows))
    assert "independent" in note(report, "6 columns come from 1 data set")


def test_one_test_set_under_two_validation_sets_is_one_pair(report_of):
    rows = [
        f"{method},D{d},{0.5 + i * (d + 1) / 100 + v / 10},{chosen_on}\n"
        for i, method in enumerate("AB")
        for d in range(3)
        for v, chosen_on in enumerate(["id_validation", "ood_validation"])
    ]
    report = report_of("method,dataset,value,selected_on\n" + "".join(rows))
    assert len(report.board.grid.columns) == 6
    assert report.board.against_reference(1).p_value == 0.25


def test_a_source_column_tells_rows_apart(report_of):
    report = report_of("method,dataset,value,source\nA,X,0.8,ours\nA,X,0.7,paper\n")
    assert means(report) == {("A (ours)", "X"): 0.8, ("A (paper)", "X"): 0.7}


def test_sources_in_percent_and_in_fractions_meet_on_one_scale(report_of):
    report = report_of("Method,IMDB-B\nA,75.5\n", "method,dataset,accuracy\nB,IMDB-BINARY,0.76\n")
    assert sorted(means(report).values()) == [0.755, 0.76]
    assert len(report.board.grid.columns) == 1
    assert "accuracy" in note(report, "names no metric")


def test_sources_of_an_unknown_metric_on_two_scales_are_refused(report_of):
    head = "method,dataset,metric,value\n"
    with pytest.raises(InputError, match="different scales"):
        report_of(head + "A,X,hits,0.5\n", head + "B,X,hits,60\n")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text + text.splitlines()[-1], "given twice"),
        (lambda text: text + "gin,MUT", "lacks its method, data set or metric"),
        (lambda text: text.replace("value", "worth", 1), "value"),
    ],
)
def test_a_runs_own_results_are_not_guessed_at(report_of, tmp_path, damage, cause):
    results = write_run(tmp_path / "run", ["gin", "gcn"], ["MUTAG"]) / "results.csv"
    results.write_text(damage(results.read_text()))
    with pytest.raises(InputError, match=f"not as cosgnn wrote it.*{cause}"):
        report_of(results.parent)
