"""Data sets that are known by name, apart from the TU collection."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from cosgnn.data.chemistry.molecules import scaffold_ranks
from cosgnn.data.dataset import Dataset
from cosgnn.data.io.files import File
from cosgnn.data.options import DataOptions, Progress
from cosgnn.data.partition import shift_split
from cosgnn.data.readers.ogb import ogb_roots, read_ogb, task_columns
from cosgnn.data.readers.smiles import read_smiles
from cosgnn.data.readers.smiles_files import smiles_table
from cosgnn.data.readers.tensors.good import SUBSETS, read_good
from cosgnn.data.sources.named import Location, NamedDataset, containers, file_named
from cosgnn.data.sources.peptides import PEPTIDES
from cosgnn.data.sources.zinc import ZINC
from cosgnn.data.synthetic.motif import generate_motif
from cosgnn.data.tabular.table import SourceTable
from cosgnn.errors import InputError
from cosgnn.text import plain_name

SMALL_MOTIF_GRAPHS = 600
SMALL_HIV_STEP = 10

_OGB_URL = "https://snap.stanford.edu/ogb/data/graphproppred/csv_mol_download"
_GOOD_URL = "https://drive.google.com/file/d"
_GOOD = {
    "motif": (("base", "size"), "15YRuZG6wI4HF7QgrLI52POKjuObsOyvb"),
    "hiv": (("scaffold", "size"), "1CoOqYCuLObnG5M0D8a2P2NyL61WjbCzo"),
    "sst2": (("length",), "1lGNMbQebKIbS-NnbPxmY4_uDGI7EWXBP"),
}
_MOLECULENET_URL = "https://deepchemdata.s3-us-west-1.amazonaws.com/datasets"
# Each set has its file, and its label columns or, if all but the SMILES and the id are labels,
# their number.
_MOLECULENET: dict[str, tuple[str, tuple[str, ...] | int]] = {
    "BACE": ("bace.csv", ("Class",)),
    "BBBP": ("BBBP.csv", ("p_np",)),
    "ClinTox": ("clintox.csv.gz", ("FDA_APPROVED", "CT_TOX")),
    "HIV": ("HIV.csv", ("HIV_active",)),
    "SIDER": ("sider.csv.gz", 27),
    "Tox21": ("tox21.csv.gz", 12),
}
# Each set has the name of its zip.
_OGB = {
    short: short
    for short in (
        "bace",
        "bbbp",
        "clintox",
        "sider",
        "tox21",
        "toxcast",
        "hiv",
        "pcba",
        "esol",
        "freesolv",
    )
} | {"lipo": "lipophilicity"}


def read_molecules(
    name: str, table: SourceTable, options: DataOptions, progress: Progress
) -> Dataset:
    """Read a table of SMILES. A MoleculeNet set gets its usual labels, unless others are named."""
    labels = next(
        (own for known, (_, own) in _MOLECULENET.items() if known.lower() == name.lower()), ()
    )
    if isinstance(labels, int):
        labels = tuple(task_columns(table)) if len(task_columns(table)) == labels else ()
    elif not all(map(table.find, labels)):
        labels = ()
    return read_smiles(name, table, options.labelled_by(*labels), progress)


def _find_moleculenet(name: str, files: list[File]) -> Location | None:
    if not (file := file_named(name, files)):
        return None

    def load(options: DataOptions, progress: Progress) -> Dataset:
        return read_molecules(name, smiles_table(file, options), options, progress)

    return Location(file.place, load)


def _ogb_root(short: str, files: list[File]) -> tuple[list[File], str] | None:
    names = (f"ogbgmol{short}", f"mol{short}", short, _OGB[short])
    for container, members in containers(files, names):
        for root in ogb_roots(members):
            if plain_name((container.resolve() / root).stem) in names:
                return members, root
    return None


def _find_ogb(short: str, files: list[File]) -> Location | None:
    if not (found := _ogb_root(short, files)):
        return _find_ogb_table(short, files)
    members, root = found

    def load(options: DataOptions, progress: Progress) -> Dataset:
        dataset = read_ogb(f"ogbg-mol{short}", members, root, options, progress)
        if not dataset.splits and not options.unlabelled:
            raise InputError(f"{place} has no split/scaffold. Get it from {_ogb_url(short)}.")
        return dataset

    place = str(members[0].container / root)
    return Location(place, load)


def _find_ogb_table(short: str, files: list[File]) -> Location | None:
    """OGB made its sets from MoleculeNet's tables, by a rule that we can follow."""
    if short not in map(str.lower, _MOLECULENET) or not (table := _find_moleculenet(short, files)):
        return None
    note = (
        f"It is read from MoleculeNet's table and split by OGB's rule, so a few molecules may "
        f"differ from OGB's. For OGB's own, put {_ogb_url(short)} under --data-dir."
    )

    def load(options: DataOptions, progress: Progress) -> Dataset:
        dataset = table.load(options.split_by("scaffold"), progress)
        return replace(dataset, name=f"ogbg-mol{short}", notes=(*dataset.notes, note))

    return Location(table.place, load)


def _ogb_url(short: str) -> str:
    return f"{_OGB_URL}/{_OGB[short]}.zip"


def _good_files(family: str, domain: str, shift: str, files: list[File]) -> list[File] | None:
    folder = f"/good{family}/{'basis' if domain == 'base' else domain}/processed/"
    for container, members in containers(files, (f"good{family}",)):
        start = container.resolve().as_posix().removesuffix(".zip")
        paths = {f"{start}/{f.path}".lower(): f for f in members if f.member.endswith(".pt")}
        for path, file in paths.items():
            if path.endswith(f"{folder}{shift}_train.pt"):
                wanted = [f"{path.removesuffix('train.pt')}{subset}.pt" for subset in SUBSETS]
                if absent := [Path(other).name for other in wanted if other not in paths]:
                    raise InputError(f"{file.place} has no {absent[0]} beside it. Get it again.")
                return [paths[other] for other in wanted]
    return None


def _find_good(
    name: str, family: str, domain: str, shift: str, small: bool, files: list[File]
) -> Location | None:
    def found(place: str, load: Callable[[DataOptions, Progress], Dataset]) -> Location:
        return Location(place, lambda *given: replace(load(*given), shift=f"{domain}-{shift}"))

    if not small and (official := _good_files(family, domain, shift, files)):
        return found(official[0].place, lambda *_: read_good(name, official, family != "sst2"))
    if family == "motif":
        graphs = (SMALL_MOTIF_GRAPHS,) if small else ()
        return found("generated", lambda *_: generate_motif(name, domain, shift, *graphs))
    if family == "hiv" and (file := file_named("HIV", files) or _ogb_smiles("hiv", files)):
        return found(file.place, partial(_derive_good_hiv, name, file, domain, shift, small))
    return None


def _ogb_smiles(short: str, files: list[File]) -> File | None:
    members, root = _ogb_root(short, files) or ([], "")
    wanted = Path(root, "mapping/mol.csv").as_posix()
    return next((file for file in members if str(file.path) == wanted), None)


def _derive_good_hiv(
    name: str,
    file: File,
    domain: str,
    shift: str,
    small: bool,
    given: DataOptions,
    progress: Progress,
) -> Dataset:
    """Rebuild a GOOD-HIV split from the SMILES of HIV, by GOOD's recipe."""
    options = DataOptions(label_columns=("HIV_active",), version=given.version)
    table = smiles_table(file, options).select(slice(None, None, SMALL_HIV_STEP if small else 1))
    dataset = replace(read_smiles(name, table, options, progress), shift=f"{domain}-{shift}")
    assert dataset.smiles is not None
    if domain == "scaffold":
        domains = scaffold_ranks(dataset.smiles.tolist(), progress, of_parents=False)
    else:
        # GOOD reverses the sizes for the covariate shift alone, which trains on large molecules.
        is_reversed = shift == "covariate" or given.version < 2
        domains = np.diff(dataset.graphs.node_ptr) * (-1 if is_reversed else 1)
    split = shift_split(dataset, domains, seed=0)
    return replace(dataset, splits=(split,), split_origin="regenerated", ids=None)


def _catalogue() -> Iterator[NamedDataset]:
    yield from (ZINC, *PEPTIDES)
    for name, (file, _) in _MOLECULENET.items():
        urls = {file: f"{_MOLECULENET_URL}/{file}"}
        yield NamedDataset(name, partial(_find_moleculenet, name), urls)
    for short, stem in _OGB.items():
        yield NamedDataset(
            f"ogbg-mol{short}",
            partial(_find_ogb, short),
            {f"{stem}.zip": _ogb_url(short)},
            regression=short in ("esol", "freesolv", "lipo"),
            since=1 if short in ("hiv", "pcba") else 3,
        )
    for family, (domains, drive_id) in _GOOD.items():
        origin = f"GOOD{family.upper()}.zip from {_GOOD_URL}/{drive_id}"
        for domain, shift, small in product(domains, ("covariate", "concept"), (False, True)):
            if small and family == "sst2":
                continue
            name = f"good-{family}-{domain}-{shift}{'-small' * small}"
            smiles = "HIV.csv from https://moleculenet.org"
            origins = {"hiv": smiles if small else f"{origin}, or {smiles},"}
            find = partial(_find_good, name, family, domain, shift, small)
            yield NamedDataset(name, find, origin=origins.get(family, origin))


NAMED_DATASETS = {plain_name(known.name): known for known in _catalogue()}
