"""A damaged ledger is named by readers, and salvaged by a sweep."""

import random
import shutil
import sqlite3
import struct
import warnings
from contextlib import closing
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import bench
from bench.run.folder import check_ledger, claim
from bench.run.readers import open_run, read_record
from bench.run.storage.faults import Damaged
from bench.run.storage.pages import PAGE
from cosgnn.data.loading import load_dataset
from cosgnn.errors import InputError
from tests.bench.support import (
    BETA,
    assert_same_run,
    first_metrics,
    recorded,
    scores,
    started,
    toy_sweep,
)

FORMAT_1 = Path(__file__).with_name("format_1")
STUDY = {"folds": 3, "trials": 8, "repeats": 2}
FITS = 27
QUIET = {"serial": True, "report": False}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    toy_sweep(folder, **STUDY)
    return folder


@pytest.fixture
def run(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "run")


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def content(folder):
    """Each row of a ledger, without SQLite's own structure."""
    with closing(sqlite3.connect(folder / "ledger.sqlite")) as db:
        queries = ("run", "datasets", "fits, arrays WHERE fit = id")
        return {row for query in queries for row in db.execute(f"SELECT * FROM {query}")}


def flip(folder, marker):
    """Flip a bit at the first place where the ledger has these bytes."""
    data = bytearray((folder / "ledger.sqlite").read_bytes())
    data[data.index(marker) + len(marker) - 1] ^= 1
    (folder / "ledger.sqlite").write_bytes(data)


def harm(data, rng):
    data, page = bytearray(data), PAGE * rng.randrange(len(data) // PAGE)
    match rng.choice(["bit", "page header", "file header", "zeros", "cut"]):
        case "bit":
            data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        case "page header":
            data[page + rng.randrange(16)] ^= 1 << rng.randrange(8)
        case "file header":
            at = rng.choice([rng.randrange(120), PAGE - 1 - rng.randrange(1200)])
            data[at] ^= 1 << rng.randrange(8)
        case "zeros":
            data[page : page + PAGE] = bytes(PAGE)
        case "cut":
            del data[rng.choice([page, rng.randrange(len(data))]) :]
    return data


def check_random_damage(sound, run, seed, train):
    """Either nothing that the ledger holds has changed, or a sweep restores it."""
    shutil.rmtree(run)
    shutil.copytree(sound, run)
    (run / "ledger.sqlite").write_bytes(harm(files(sound)["ledger.sqlite"], random.Random(seed)))
    before = files(run)
    try:
        check_ledger(run)
    except Damaged:
        # run.json, which may have to stand in for the record, lacks what a command began with.
        assert (
            read_record(run).but(outset=None).stored()
            == read_record(sound).but(outset=None).stored()
        )
        assert files(run) == before
        with pytest.warns(UserWarning, match="was damaged"), claim(run):
            assert len(added := content(run) - content(sound)) <= 1
            assert all("format_version" in row[1] for row in added)
        assert files(run / "damaged-1").items() >= before.items() - {(".lock", b"")}
    else:
        assert content(run) == content(sound)
    if train:
        toy_sweep(run, **STUDY)
        assert_same_run(run, sound)
        check_ledger(run)


def test_random_damage_is_harmless_or_salvaged(sound, run):
    for seed in range(40):
        check_random_damage(sound, run, seed, train=seed < 4)


def test_a_flipped_score_is_named_and_only_its_fit_runs_again(sound, run, log, cli, tmp_path):
    with open_run(run) as opened:
        early = opened.searches[1].searched[2]
    flip(run, struct.pack(">d", early.loss))
    before, named = files(run), "fit 2 (alpha on demo-cycles, fold 1)"
    for command in (["status", run], ["export", run, "--out", tmp_path / "model"]):
        ended = cli(*command)
        assert ended.code == 2 and "is damaged" in ended.stderr and named in ended.stderr
    with pytest.raises(InputError, match="is damaged"):
        bench.load_predictions(run, "alpha", "demo-cycles")
    with pytest.warns(UserWarning, match="is damaged.* tables beside it"):
        assert cli("report", run, "--out", tmp_path / "report", "--no-figures").code == 0
    assert files(run) == before

    with pytest.warns(UserWarning, match=r"Intact fits: 26. Lost or not yet trained: 1 \(1 of alp"):
        bench.sweep(out=run, **QUIET)
    assert [fit["key"] for fit in started(log)] == [repr((*early.search, 2, 0))]
    assert_same_run(run, sound)


def test_no_fit_is_lost_with_the_pages_that_lead_to_it(run):
    data = bytearray((run / "ledger.sqlite").read_bytes())
    for start in range(0, len(data), PAGE):
        if not start or data[start] in (2, 5, 10):  # The schema, indexes and inner pages.
            data[start : start + PAGE] = bytes(PAGE)
    (run / "ledger.sqlite").write_bytes(data)
    with pytest.warns(UserWarning, match="was damaged"), claim(run):
        assert len(recorded(run)) == FITS


@pytest.mark.parametrize("loss", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_the_tables_of_a_lost_ledger_are_kept(loss, sound, run, cli):
    loss(run / "ledger.sqlite")
    assert "is damaged" in cli("status", run).stderr
    with pytest.warns(UserWarning, match="run.json stands in"):
        bench.sweep(out=run, trials=1, **QUIET)
    assert files(run / "damaged-1")["results.csv"] == files(sound)["results.csv"]
    bench.sweep(out=run, trials=8, **QUIET)
    assert_same_run(run, sound)


def test_fits_without_any_record_are_not_trusted(sound, run):
    flip(run, b'"sampler": "tpe')
    (run / "run.json").write_text("{")
    with pytest.warns(UserWarning, match="starts afresh"):
        result = toy_sweep(run, trials=1, epochs=3)
    assert set(result.fits.epochs) == {3}
    assert files(run / "damaged-1")["results.csv"] == files(sound)["results.csv"]


def test_lost_labels_are_read_again_or_asked_for(tmp_path):
    mine = {"datasets": {"mine": load_dataset("demo-motifs")}, "trials": 1}
    toy_sweep(tmp_path, trials=1)
    toy_sweep(tmp_path, **mine)
    expected = scores(tmp_path)
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as db, db:
        db.execute("UPDATE datasets SET arrays = x'00'")
    with pytest.warns(UserWarning), pytest.raises(InputError, match="labels and splits of mine"):
        toy_sweep(tmp_path, trials=1)
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as db, db:
        db.execute("UPDATE datasets SET arrays = x'00'")
    with pytest.warns(UserWarning, match="damaged-2"):
        toy_sweep(tmp_path, **mine)
    assert scores(tmp_path).equals(expected)


def test_renamed_and_forgotten_fits_do_not_return(run):
    with open_run(run) as opened:
        opened.ledger.write_record(opened.record, forget=opened.searches[0].searched)
        opened.ledger.write_record(opened.record, renames=[("alpha", "alpha@old")])
    toy_sweep(run, methods=[BETA], **STUDY)
    expected = content(run)
    flip(run, b"SQLite")
    with pytest.warns(UserWarning, match="was damaged"), claim(run):
        assert content(run) == expected


def test_a_run_of_format_1_gains_checksums_when_it_goes_on(tmp_path):
    shutil.copy(FORMAT_1 / "ledger.sqlite", tmp_path)
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert bench.sweep(out=tmp_path, **QUIET).complete
    assert_frame_equal(first_metrics(tmp_path), scores(FORMAT_1))
    with open_run(tmp_path) as opened:
        assert opened.ledger.version == opened.record.format_version == 2
        loss = opened.searches[0].winner.loss
    flip(tmp_path, struct.pack(">d", loss))
    with pytest.raises(Damaged):
        check_ledger(tmp_path)


def test_a_run_of_format_1_is_salvaged(tmp_path):
    shutil.copy(FORMAT_1 / "ledger.sqlite", tmp_path)
    flip(tmp_path, b"curves/train_loss")
    with pytest.warns(UserWarning, match="Intact fits: 8. Lost .*: 1 "), claim(tmp_path):
        assert len(recorded(tmp_path)) == 8


def test_a_misspelt_key_in_format_1_is_damage(tmp_path, cli):
    shutil.copy(FORMAT_1 / "ledger.sqlite", tmp_path)
    flip(tmp_path, b'"obstacles')
    assert "is damaged" in cli("status", tmp_path).stderr
