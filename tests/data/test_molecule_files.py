"""Lists of SMILES, .smi files and SDF must give the molecules of a plain table."""

import gzip
import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from cosgnn.data.loading import load_chunks, load_dataset
from cosgnn.data.options import DataOptions
from cosgnn.errors import InputError
from tests.data.graph_views import label_names

Chem = pytest.importorskip("rdkit.Chem")

SMILES = [
    "C[C@H](N)C(=O)O",
    "C[C@@H](N)C(=O)O",
    "C/C=C/Cl",
    "C/C=C\\Cl",
    "c1cc[nH]c1",
    "C[NH3+].[Cl-]",
]
CANONICAL = [Chem.CanonSmiles(text) for text in SMILES]
LABELS = ["0", "1"] * 3


@pytest.fixture
def load(tmp_path):
    def load(content, name="mols.smi", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_dataset(tmp_path / name, options=DataOptions(**options))

    return load


@pytest.mark.parametrize("kind", [list, tuple, iter, pd.Series, lambda x: np.array(x, object)])
def test_list_of_smiles(kind):
    dataset = load_dataset(kind(["CCO", None, "c1ccccc1", "C1C"]))
    assert np.diff(dataset.graphs.node_ptr).tolist() == [3, 6]
    assert ([row.row for row in dataset.skipped], dataset.target_kind) == ([1, 3], "none")


@pytest.mark.parametrize(
    "layout",
    [
        "{s}\t{n}\t{y}",
        "{s} {n} {y}",
        "{s}   {n}\t{y}",
        "{s},{n},{y}",
        "# SMILES of a screen that we ran\n|{s} {n} {y} \r",
        "SMILES Name Label\n|{s} {n} {y}",
        "#smiles name label\n# a remark\n|{s}\t{n}\t{y}",
        "A screen\n\nsmiles\tname\tlabel\n# a remark\n|{s}\t{n}\t{y}",
        "label name smiles\n|{y} {n} {s}",
    ],
)
@pytest.mark.parametrize("names", [["m0", "m1", "m2", "m3"], ["L alanine", "b", "a c d", "x"]])
@pytest.mark.parametrize("labels", [["0", "1", "1", "0"], ["toxic", "safe", "safe", "toxic"]])
def test_smi_fields(load, layout, names, labels):
    smiles = ["C[C@H](N)C(=O)O |&1:1|", "CCO", "C[C@H](O)[C@@H](C)N |o1:1,3|", "C#N"]
    top, _, line = layout.rpartition("|")
    rows = (line.format(s=s, n=n, y=y) for s, n, y in zip(smiles, names, labels, strict=True))
    label = () if "label" in top.lower() else "column 3"
    dataset = load(top + "\n".join(rows), "mols.cxsmiles", label_columns=label)
    assert (dataset.smiles.tolist(), dataset.ids.tolist()) == (smiles, names)
    assert (label_names(dataset), dataset.skipped) == (labels, ())


@pytest.mark.parametrize(
    "names", [["compound 1", "compound 2"], ["PCB 126", "ethanol", "acetic acid"], ["mol", "7"]]
)
def test_smi_names_stay_whole(load, names):
    dataset = load("".join(f"CCO {name}\n" for name in names), unlabelled=True)
    assert dataset.ids.tolist() == names


def test_smi_fields_that_could_be_read_two_ways(load):
    with pytest.raises(InputError, match=r"line 3: cannot tell the name .* tabs"):
        load("C a 0.5 1\nN b 0.7 0\nO c 0.9\n", label_columns="column_4")
    with pytest.raises(InputError, match="line 3: has 3 fields, but the header has 2"):
        load("smiles label\nC 1\nN b 0\n")


def test_first_version_reads_a_bare_cxsmiles_without_its_block(load):
    assert load("C[CH]C |^1:1| m\n", unlabelled=True, version=1).smiles.tolist() == ["C[CH]C"]


def _sdf(hydrogens=False, solid=False, v3000=False, **properties):
    from rdkit.Chem import rdDistGeom

    text = io.StringIO()
    with Chem.SDWriter(text) as writer:
        writer.SetForceV3000(v3000)
        for i, molecule in enumerate(map(Chem.MolFromSmiles, SMILES)):
            molecule = Chem.AddHs(molecule) if hydrogens else molecule
            if solid:
                rdDistGeom.EmbedMolecule(molecule, randomSeed=1)
            for name, value in {"_Name": f"mol {i}", "label": LABELS[i], **properties}.items():
                molecule.SetProp(name, value)
            writer.write(molecule)
    # Without its wedges, only the coordinates tell a solid molecule's chirality.
    return (
        re.sub(r"(?m)^([ \d]{9})  [16]$", r"\1  0", text.getvalue()) if solid else text.getvalue()
    )


@pytest.mark.parametrize(
    "form", [{}, {"v3000": True}, {"hydrogens": True}, {"hydrogens": True, "solid": True}]
)
def test_sdf_gives_the_molecules_of_its_smiles(load, form):
    dataset = load(_sdf(**form), "mols.sdf")
    assert dataset.smiles.tolist() == CANONICAL
    table = load_dataset(pd.DataFrame({"smiles": CANONICAL, "label": LABELS}))
    assert (dataset.fingerprint, dataset.ids[5]) == (table.fingerprint, "mol 5")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.removesuffix("\n\n$$$$\n"),
        lambda text: "\n" + text.replace("$$$$\n", "$$$$ \n\n"),
        lambda text: text.replace("\n\n>", "\n>").replace("\n\n$$$$", "\n$$$$"),
    ],
)
def test_untidy_sdf(load, change):
    dataset = load(change(_sdf(note="> 10 µM\nat most")), "mols.SD", id_column="note")
    assert (dataset.smiles.tolist(), label_names(dataset)) == (CANONICAL, LABELS)
    assert (set(dataset.ids), dataset.skipped) == ({"> 10 µM\nat most"}, ())


def test_sdf_properties_do_not_displace_the_structure(load):
    text = _sdf(smiles="C", Name="other")
    assert load(text, "mols.sdf").smiles.tolist() == CANONICAL
    assert load(text, "mols.sdf").ids[0] == "mol 0"
    assert set(load(text, "mols.sdf", smiles_column="smiles_property").smiles) == {"C"}
    assert load(_sdf(_Name="", Name="other"), "mols.sdf").ids[0] == "other"
    with pytest.raises(InputError, match="2 columns 'label'"):
        load(text.replace("$$$$", "> <label>\n7\n\n$$$$", 1), "mols.sdf", label_columns="label")


def test_damaged_sdf_records_move_no_other(load, tmp_path):
    records = [f"{record}$$$$\n" for record in _sdf().split("$$$$\n")[:-1]]
    records[1] = records[1].replace(" C  ", " F  ")
    records[2] = records[2].replace("  4  3", "  9  3")
    records[4] = records[4][:150] + "\n$$$$\n"
    dataset = load("".join(records), "mols.sdf")
    assert (dataset.source_rows.tolist(), label_names(dataset)) == ([0, 3, 5], ["0", "1", "1"])
    lines = "".join(records).split("\n")
    for row, cause in zip(dataset.skipped, ("valence", "are damaged", "M  END"), strict=True):
        assert cause in row.reason
        assert row.id == f"mol {row.row}" == lines[int(row.place.rpartition(" ")[2]) - 1]
    chunks = list(load_chunks(tmp_path / "mols.sdf", size=4))
    assert [row for chunk in chunks for row in chunk.skipped] == list(dataset.skipped)
    joined = load(records[0].removesuffix("$$$$\n") + records[3] + records[5], "mols.sdf")
    assert "no line $$$$" in joined.skipped[0].reason


def test_sdf_by_name_and_in_containers(load, tmp_path):
    (tmp_path / "set").mkdir()
    expected = load(gzip.compress(_sdf().encode()), "set/Screen.sdf.gz").fingerprint
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "set")
    for source in ("screen", tmp_path / "set", archive):
        assert load_dataset(source, tmp_path).fingerprint == expected
    block = Chem.MolToMolBlock(Chem.MolFromSmiles(SMILES[0])).lstrip("\n")
    assert load(block, "one.mol", unlabelled=True).smiles.tolist() == CANONICAL[:1]
