import pytest

from cosgnn.errors import InputError
from search_spaces.study import load_study, shipped_studies

CLEAN = "methods: [gin, gcn]\ndatasets: [MUTAG]\nsplit_seed: 2\nsampler: tpe\npruning: false\n"


def load(tmp_path, content, **overrides):
    path = tmp_path / "study.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_study(path, **overrides)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# My study\n---\n\n{CLEAN}\ntrials:\n",
        CLEAN.replace("split_seed", "Split-Seed").replace("tpe", "TPE"),
        CLEAN.replace("[gin, gcn]", "gin, gcn,").replace("[MUTAG]", "MUTAG"),
        CLEAN.replace(" [gin, gcn]", "\n- gin\n- gcn\n- gin\n-"),
        CLEAN.replace("false", "no").replace("2", '"2"'),
    ],
)
def test_a_study_as_people_type_it_equals_the_clean_one(tmp_path, content):
    assert load(tmp_path, content) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "epoch: 5", "line 6: unknown key 'epoch'. Did you mean 'epochs'"),
        (CLEAN + "split-seed: 3", "line 6: split-seed is given twice"),
        (CLEAN + "trials: many", "line 6: trials should be a valid integer"),
        (CLEAN + "trials: yes", "line 6: trials should be a number"),
        (CLEAN + "trials: 2.5", "line 6: trials"),
        (CLEAN + "features: nodes", "'labels', 'attributes' or 'both'"),
        (CLEAN + "space: [a]", "line 6: space should be"),
        (CLEAN + "space:\n\tlr: 1", "line 7.*not tabs"),
        (CLEAN + "seed: !!python/object/apply:os.getpid []", "line 6"),
        (CLEAN + "seed: 2027-13-45", "line 6"),
        (CLEAN + "space: &loop {lr: *loop}", "study.yaml"),
        (CLEAN + "[a, b]: 1", "line 6"),
        (CLEAN.replace("[gin, gcn]", "{gin: 1}"), "line 1: methods should be a list"),
        ("methods:gin", "key: value"),
        ("- gin", "key: value"),
        ("", "names no methods"),
        (b"methods: \xe9\xff", "UTF-8"),
        ("#" * 1_000_001, "no study"),
        (CLEAN + "space: " + "[" * 400 + "]" * 400, "line 6: .*nested more than 50 deep"),
    ],
    ids=range(19),
)
def test_a_faulty_study_names_the_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)


def test_overrides_replace_keys_unless_they_are_none(tmp_path):
    study = load(tmp_path, CLEAN, split_seed=0, pruning=None, methods="sage")
    assert (study.split_seed, study.pruning, study.methods) == (0, False, ["sage"])


def test_paths_start_from_the_study_file(tmp_path):
    for name in ("own.zip", "net.py", "space.yaml"):
        (tmp_path / name).touch()
    for name in ("gin", "MUTAG"):
        (tmp_path / name).mkdir()
    text = "methods: net.py:Net, gin\ndatasets: [own.zip, MUTAG]\ndata_dir: data\nspace: space.yaml"
    study = load(tmp_path, text)
    assert study.methods == [f"{tmp_path}/net.py:Net", "gin"]
    assert study.datasets == [f"{tmp_path}/own.zip", "MUTAG"]
    assert (study.data_dir, study.space) == (tmp_path / "data", tmp_path / "space.yaml")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        ("90s", 90),
        ("1.5H", 5400),
        ("1h 30m", 5400),
        ("45 minutes", 2700),
        ("1:30:00", 5400),
        ("02:30", 150),
        ("2-00:00:30", 172830),
    ],
)
def test_durations_mean_the_same_as_a_flag_and_in_a_file(tmp_path, text, seconds):
    assert load(tmp_path, CLEAN, time_limit=text).time_limit == seconds
    assert load(tmp_path, f"{CLEAN}time_limit: {text}").time_limit == seconds


def test_shipped_studies_load_and_describe_themselves():
    studies = shipped_studies()
    assert "demo" in studies
    assert all(studies.values())
