from concurrent.futures import ThreadPoolExecutor

import pytest

from cosgnn.data.loading import available_datasets, load_dataset
from cosgnn.data.readers import tu
from cosgnn.data.sources.download import download_folder
from cosgnn.errors import InputError
from search_spaces.fields import stem
from tests.data.tu_samples import tu_members, write_folder, write_zip


@pytest.fixture(autouse=True)
def _no_data_folder(monkeypatch):
    monkeypatch.delenv("COSGNN_DATA", raising=False)


def test_names_are_found_in_subfolders_in_any_case(tmp_path, monkeypatch, server):
    data = tmp_path / "data"
    write_zip(data / "tu/MUTAG.zip")
    write_folder(data / "pyg/Proteins/raw", "Proteins")
    write_folder(data / "Mine", "DS")
    write_zip(data / "Second.zip", tu_members("DS"))
    write_zip(data / "photos.zip", {"cat.jpg": b""})
    (data / "tu/circle").symlink_to(data)
    monkeypatch.setenv("COSGNN_DATA", str(data))
    asked = ("mutag", "MUTAG.zip", "PROTEINS", "mine", "second", "Demo-Cycles")
    names = [load_dataset(name).name for name in asked]
    assert names == ["MUTAG", "MUTAG", "Proteins", "Mine", "Second", "demo-cycles"]
    listed = [name for name, place in available_datasets().items() if place != "generated"]
    assert listed == ["DS", "MUTAG", "Proteins", "Second"]
    assert server.requests == []


def test_name_in_the_working_folder(tmp_path, monkeypatch):
    write_folder(tmp_path / "mine")
    write_zip(tmp_path / "TWO.zip")
    monkeypatch.chdir(tmp_path)
    assert [load_dataset(name).name for name in ("mine", "mine/", "TWO.zip")] == [
        "TOY",
        "TOY",
        "TWO",
    ]


def test_two_copies_of_a_name_must_agree(tmp_path):
    write_zip(tmp_path / "TOY.zip")
    write_folder(tmp_path / "TOY")
    assert load_dataset("toy", tmp_path).name == "TOY"
    write_folder(tmp_path / "TOY", graph_labels="0\n0\n1\n")
    with pytest.raises(InputError, match="they differ"):
        load_dataset("toy", tmp_path)


def test_missing_places(tmp_path):
    with pytest.raises(InputError, match=r"is not a folder. Point --data-dir"):
        load_dataset("MUTAG", tmp_path / "nowhere")
    with pytest.raises(InputError, match="does not exist"):
        load_dataset(tmp_path / "TOY.zip")


def test_second_load_is_cached_until_a_byte_changes(tmp_path, monkeypatch):
    reads, read_tu = [], tu.read_tu
    monkeypatch.setattr(tu, "read_tu", lambda *given: reads.append(given) or read_tu(*given))
    folder = write_folder(tmp_path / "TOY")
    first, second = load_dataset(folder), load_dataset(folder)
    assert (len(reads), second.fingerprint) == (1, first.fingerprint)
    write_folder(folder, node_labels="7\n1\n53\n1\n1\n8\n")
    assert load_dataset(folder).graphs.node_labels[-1] == 8


def test_downloads_once_with_progress(server):
    reports = []
    with ThreadPoolExecutor(3) as pool:
        loads = pool.map(
            lambda name: load_dataset(name, progress=lambda *report: reports.append(report)),
            ["mutag", "MUTAG", "Mutag"],
        )
        assert {dataset.name for dataset in loads} == {"MUTAG"}
    assert server.requests == ["/MUTAG.zip"]
    assert reports[-1] == (len(server.files["/MUTAG.zip"]),) * 2
    assert "MUTAG" in available_datasets()


def test_damaged_download_in_the_cache_is_replaced(server):
    load_dataset("MUTAG")
    whole = server.files["/MUTAG.zip"]
    for damaged in (b"PK", whole[:50] + bytes([whole[50] ^ 1]) + whole[51:]):
        (download_folder() / "MUTAG.zip").write_bytes(damaged)
        assert load_dataset("MUTAG").graphs.num_graphs == 3
    # Earlier releases kept no checksum.
    (download_folder() / "MUTAG.zip.crc").unlink()
    load_dataset("MUTAG")
    assert len(server.requests) == 3


def test_passing_faults_are_retried_with_back_off(server):
    server.faults += [503, "hang up", "break off", 429]
    assert load_dataset("MUTAG").graphs.num_graphs == 3
    assert server.waits == [1, 2, 4, 8]


@pytest.mark.parametrize(("status", "tries"), [(404, 1), (403, 1), (503, 5)])
def test_lasting_faults_end_the_download(server, status, tries):
    server.faults += [status] * 9
    with pytest.raises(InputError, match=f"answered {status}"):
        load_dataset("MUTAG")
    assert len(server.requests) == tries


@pytest.mark.filterwarnings("ignore:Cannot write to the cache")
def test_download_needs_no_writable_cache(server):
    download_folder().parent.write_text("a file is in the way")
    assert [load_dataset("MUTAG").graphs.num_graphs for _ in range(2)] == [3, 3]
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("damage", "missing", "message"),
    [
        (lambda content: content, 10, "broke off"),
        (lambda content: b"<html>Sign in</html>", 0, "not a whole TU data set"),
        (lambda content: content[:50] + b"\xff\xff" + content[52:], 0, "not a whole TU data set"),
    ],
)
def test_failed_download_leaves_nothing(server, damage, missing, message):
    server.files["/MUTAG.zip"], server.missing = damage(server.files["/MUTAG.zip"]), missing
    with pytest.raises(InputError, match=message):
        load_dataset("MUTAG")
    assert list(download_folder().iterdir()) == []


def test_unknown_name_gets_a_suggestion(server, tmp_path):
    write_zip(tmp_path / "data/Kinases.zip")
    with pytest.raises(InputError, match=r"Did you mean MUTAG\?"):
        load_dataset("mutga")
    with pytest.raises(InputError, match=r"not in .*data.*Did you mean Kinases\?"):
        load_dataset("kinase", tmp_path / "data")
    assert server.requests == []


@pytest.mark.parametrize(
    "text", ["CCO", "c1ccccc1", "CCN.Cl", "C/C=C/C", "[Na+]", "C" * 300 + "/F"]
)
def test_a_molecule_never_leaves_the_machine(server, text):
    with pytest.raises(InputError, match="looks like a SMILES: give a list"):
        load_dataset(text)
    assert server.requests == []


def test_listed_names_are_requested_as_the_server_spells_them(server):
    for name in ("tox21_ar-lbd_TESTING", "yeasth", "MIT_CT2", "tu:msrc_21c"):
        with pytest.raises(InputError, match="404"):
            load_dataset(name)
    spelt = ("Tox21_AR-LBD_testing", "YeastH", "mit_ct2", "MSRC_21C")
    assert server.requests == [f"/{name}.zip" for name in spelt]


def test_an_unlisted_set_is_fetched_only_when_asked_for(server, tmp_path):
    server.files["/NewSet.zip"] = write_zip(tmp_path / "served/NewSet.zip").read_bytes()
    with pytest.raises(InputError, match="write tu:NAME"):
        load_dataset("NewSet")
    assert server.requests == []
    names = [load_dataset(name).name for name in ("tu:NewSet", "TU: newset", "NEWSET")]
    assert (names, server.requests) == (["NewSet"] * 3, ["/NewSet.zip"])
    write_zip(tmp_path / "data/Local.zip")
    assert load_dataset("tu:local", tmp_path / "data").name == "Local"
    assert stem("tu:NewSet") == stem("newset")


@pytest.mark.parametrize(
    "name", ["../MUTAG", "..\\MUTAG", "a b", "MUTAG?x=1", "", "x" * 300, "tu:", "tu:a?b"]
)
def test_odd_names_are_never_requested(server, name, tmp_path):
    with pytest.raises(InputError):
        load_dataset(name)
    assert server.requests == []
    assert not (tmp_path / "cache").exists()
