"""Applies a user's PyG transform to each graph alone, alike on any number of cores."""

# The global generators are the ones that a user's transform draws from.
# ruff: noqa: NPY002

import copy
import pickle
import random
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any
from unittest import mock

import numpy as np
import psutil
import scipy.sparse.linalg
import torch
from joblib import wrap_non_picklable_objects
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController
from torch_geometric.data import Data

from cosgnn.cpus import usable_cores
from cosgnn.data.chemistry.processes import map_in_processes
from cosgnn.data.fields import Field, join_fields, pack_field
from cosgnn.data.graphs import Graphs
from cosgnn.data.options import Progress
from cosgnn.data.prepared import Transformed, node_inputs
from cosgnn.errors import InputError, summary
from cosgnn.nn.encoder import MAX_VOCABULARY
from cosgnn.nn.pyg.collation import code_columns
from cosgnn.nn.pyg.reads import record_reads
from cosgnn.progress import note_progress

MOST_GRAPHS = 256
"""In one piece of work."""
WORTH_PROCESSES = 6.0
"""Seconds of work. Less stays in this process, as a new one takes a while to import PyG."""
PROCESS_BYTES = 2**29

_thread_pools = cache(ThreadpoolController)


def apply_transform(
    transform: Callable[[Any], Any],
    graphs: Graphs,
    raw_labels: bool,
    like: Mapping[str, Any] | None = None,
    progress: Progress = None,
    explain: Callable[[Exception], str] = summary,
) -> Transformed:
    """Transform each graph, as a `Data` with `x` and `edge_attr` in one-hot code and unscaled.

    Args:
        raw_labels: `x` and `edge_attr` are the labels' own whole numbers instead.
        like: The provenance of the graphs that a model was trained on.
        explain: Words an error of the transform's. It must be importable.
    """
    vocabularies = like["vocabularies"] if like else _vocabularies(graphs, raw_labels)
    rewritten = like["rewritten"] if like else [n for n in ["edge_attr"] if n not in vocabularies]
    job = _Application(transform, raw_labels, vocabularies, rewritten, explain, not like)
    while True:
        try:
            parts = _in_pieces(job, graphs, progress)
            break
        except _Rewritten as found:
            if like:
                raise InputError(f"The transform rewrites {found}, unlike in training.") from None
            job = replace(job, rewritten=[*job.rewritten, str(found)])
    fields = {}
    for name in dict.fromkeys(name for own, _ in parts for name in own):
        try:
            fields[name] = join_fields([own[name] for own, _ in parts])
        except (KeyError, ValueError):
            raise _unusable(name, "is missing in some graphs, or differs in its width") from None
    fields = {n: f for n, f in fields.items() if n in job.rewritten or _is_news(n, f, graphs)}
    if raw_labels and not like and "x" in fields and fields["x"].values.size:
        _refuse_rounding(job, graphs.select(range(min(8, graphs.num_graphs))))
    read = sorted(graphs.fields.keys() & {name for _, names in parts for name in names})
    provenance = {"vocabularies": vocabularies, "rewritten": job.rewritten, "read": read}
    return Transformed(fields, provenance)


class _Rewritten(Exception):
    """All graphs must be done again, and this feature then kept whole."""


@dataclass(frozen=True)
class _Application:
    transform: Callable[[Any], Any]
    raw_labels: bool
    vocabularies: Mapping[str, list[list[int]]]
    rewritten: list[str]
    explain: Callable[[Exception], str]
    is_training: bool
    """If not, the graphs are some part of an export's input, and `rewritten` is settled."""

    def __call__(self, piece: tuple[int, Graphs]) -> tuple[dict[str, Field], set[str]]:
        """The fields that it makes of graphs that start at this index, and the names it read."""
        (first, graphs), results, read = piece, [], set[str]()
        with _repeatably():
            for index, (data, features) in enumerate(self.unpack(graphs), first):
                place = f"graph {index}" if self.is_training else "a graph"
                place += f" ({len(features['x'])} nodes, {data.edge_index.shape[1] // 2} edges)"
                record_reads(data, names := set[str]())
                try:
                    result = self.transform(data)
                except Exception as error:
                    raise InputError(
                        f"The transform failed on {place}.\n{self.explain(error)}"
                    ) from error
                read |= (used := set(names))
                results.append(self._checked(result, features, used, graphs.fields, place))
                note_progress()
        fields = {}
        for name in dict.fromkeys(name for data in results for name in data._store):
            try:
                fields[name] = pack_field(name, results)
            except ValueError as error:
                raise _unusable(name, str(error)) from None
        return fields, read

    def unpack(self, graphs: Graphs) -> Iterator[tuple[Data, dict[str, torch.Tensor]]]:
        """Each graph with a copy of its features. The random generators are seeded for it."""
        bounds = {"x": graphs.node_ptr, "edge_attr": graphs.edge_ptr[graphs.node_ptr]}
        edges, columns = _local_edges(graphs), _columns(graphs, self.raw_labels)
        coders = {n: self._coder(*columns[n], values) for n, values in self.vocabularies.items()}
        sizes = np.diff(graphs.node_ptr)
        indices = {n for n, f in graphs.fields.items() if np.array_equal(f.steps.ravel(), sizes)}
        for graph, size in enumerate(sizes.tolist()):
            rows = {name: slice(*ptr[graph : graph + 2]) for name, ptr in bounds.items()}
            features = {name: torch.from_numpy(code(rows[name])) for name, code in coders.items()}
            edge_index = edges[rows["edge_attr"]].T.copy()
            data = _UnpackedData(edge_index=torch.from_numpy(edge_index))
            data._origin = graphs.fields, indices, graph
            for name, value in features.items():
                data[name] = value.clone()
            for name, field in graphs.fields.items():
                data[name] = torch.from_numpy(field.of_graph(graph))
            # A graph's place would not do as its seed, as an export meets it in another place.
            seed = zlib.crc32(edge_index.tobytes() + columns["x"][0][rows["x"]].tobytes(), size)
            for seeder in (torch.default_generator.manual_seed, np.random.seed, random.seed):
                seeder(seed)
            yield data, features

    def _coder(
        self, attributes: NDArray[Any], labels: NDArray[Any], vocabulary: list[list[int]]
    ) -> Callable[[slice], NDArray[Any]]:
        if self.raw_labels:
            return lambda rows: labels[rows, : len(vocabulary)].copy()
        column = np.repeat(np.arange(len(vocabulary)), [len(values) for values in vocabulary])
        values = np.array([value for own in vocabulary for value in own], np.int64)
        return lambda rows: np.hstack([attributes[rows], labels[rows][:, column] == values])

    def _checked(
        self,
        data: Any,
        features: dict[str, torch.Tensor],
        used: set[str],
        own: Iterable[str],
        place: str,
    ) -> Data:
        """Take out the features that it left as they were, since each fold codes those anew."""
        if not isinstance(data, Data):
            raise InputError(f"The transform must return a Data, not {type(data).__name__}.")
        nodes, edges = data.num_nodes, data.edge_index
        if not nodes:
            raise InputError(f"The transform leaves no node of {place}.")
        if not isinstance(edges, torch.Tensor) or edges.dim() != 2 or len(edges) != 2:
            raise _unusable("edge_index", "is not a tensor of the shape [2, edges]")
        if edges.numel() and not 0 <= edges.numpy().min() <= edges.numpy().max() < nodes:
            raise _unusable("edge_index", f"names a node outside 0 to {nodes - 1} in {place}")
        for name in {"batch", "ptr"}.intersection(data._store):
            raise _unusable(name, "would be overwritten in a Batch")
        data = copy.copy(data)  # It may be an object that the transform keeps.
        data.num_nodes = nodes
        for name, given in features.items():
            if name not in self.rewritten:
                # A field that is made of it, as SIGN's `x1` is, must keep the same columns as it.
                others = (v for k, v in data if k not in (*features, "edge_index", *own))
                shapes = [getattr(other, "shape", ())[1:] for other in others]
                if self.is_training and name in used and given.shape[1:] in shapes:
                    raise _Rewritten(name)
                if not _extends(value := data.get(name), given):
                    raise _Rewritten(name)
                data[name] = value[:, given.shape[1] :].clone()
        return data


class _UnpackedData(Data):
    """The fields that a graph came with keep the rules of batching that its own class had."""

    @property
    def _batching(self) -> Any:
        """The fields, the names of those that hold nodes' numbers, and this graph's index."""
        return getattr(self._store, "_origin", ({}, (), 0))

    def __cat_dim__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        fields, *_ = self._batching
        return fields[key].dim if key in fields else super().__cat_dim__(key, value)

    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        fields, indices, graph = self._batching
        if key not in fields:
            return super().__inc__(key, value)
        step = np.expand_dims(fields[key].steps[graph], fields[key].dim or 0)
        return self.num_nodes if key in indices else step


def _in_pieces(job: _Application, graphs: Graphs, progress: Progress) -> list[Any]:
    """Begin in this process, and hand the rest to all cores if that would take long."""
    count, parts = graphs.num_graphs, list[Any]()
    size = int(np.clip(count // 256, 8, MOST_GRAPHS))
    pieces = [(i, graphs.select(range(i, min(i + size, count)))) for i in range(0, count, size)]

    def add(part: Any) -> None:
        parts.append(part)
        note_progress()
        if progress:
            progress(min(len(parts) * size, count), count)

    if progress:
        progress(0, count)
    add(job(pieces[0]))  # This one pays for the transform's imports, so it is not timed.
    started, processes = time.perf_counter(), 0
    while len(parts) < len(pieces) and processes < 2:
        add(job(pieces[len(parts)]))
        left = len(pieces) - len(parts)
        seconds = (time.perf_counter() - started) / (len(parts) - 1) * left
        if seconds > WORTH_PROCESSES:
            room = psutil.virtual_memory().available // PROCESS_BYTES
            processes = min(usable_cores(), left, room)
    if processes > 1:
        # A lambda, or a function from a notebook, cannot be imported by another process.
        portable = wrap_non_picklable_objects(job, keep_wrapper=False)
        with (
            suppress(pickle.PickleError, TypeError, ImportError),
            closing(map_in_processes(portable, pieces[len(parts) :], processes)) as done,
        ):
            for part in done:
                add(part)
    for piece in pieces[
        len(parts) :
    ]:  # These are left if the transform cannot reach another process.
        add(job(piece))
    return parts


@contextmanager
def _repeatably() -> Iterator[None]:
    """One thread, and no entropy but the global generators', which are put back afterwards."""
    new_generator = np.random.default_rng

    def default_rng(seed: Any = None) -> np.random.Generator:
        return new_generator(np.random.randint(2**31) if seed is None else seed)

    def started(solve: Any, matrix: Any, *args: Any, **options: Any) -> Any:
        # ARPACK, which PyG uses for Laplacian eigenvectors, would start from a vector of its own.
        start = {"v0": np.random.uniform(-1, 1, matrix.shape[0])} if len(args) < 5 else {}
        return solve(matrix, *args, **start | options)

    solvers: Any = {n: partial(started, getattr(scipy.sparse.linalg, n)) for n in ("eigs", "eigsh")}
    with ExitStack() as stack, torch.no_grad(), torch.random.fork_rng(devices=[]):
        stack.callback(np.random.set_state, np.random.get_state())
        stack.callback(random.setstate, random.getstate())
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        stack.enter_context(mock.patch.object(np.random, "default_rng", default_rng))
        stack.enter_context(mock.patch.multiple(scipy.sparse.linalg, **solvers))
        torch.set_num_threads(1)
        yield


def _columns(graphs: Graphs, raw_labels: bool) -> dict[str, tuple[NDArray[Any], NDArray[Any]]]:
    """The attributes and the labels behind each feature."""
    nodes = (graphs.node_attributes, graphs.node_labels) if raw_labels else node_inputs(graphs)
    return {"x": nodes, "edge_attr": (graphs.edge_attributes, graphs.edge_labels)}


def _vocabularies(graphs: Graphs, raw_labels: bool) -> dict[str, list[list[int]]]:
    """Raw labels need no vocabulary, so theirs only count the columns."""
    found: dict[str, list[list[int]]] = {}
    for name, (attributes, labels) in _columns(graphs, raw_labels).items():
        if not raw_labels:
            if attributes.shape[1] or labels.shape[1]:
                found[name] = [_commonest(column) for column in labels.T]
        elif count := code_columns(torch.tensor(labels)) if name == "x" else labels.shape[1]:
            found[name] = [[]] * count
    return found


def _commonest(column: NDArray[np.int64]) -> list[int]:
    values, counts = np.unique(column, return_counts=True)
    return sorted(values[np.argsort(-counts, kind="stable")[:MAX_VOCABULARY]].tolist())


def _local_edges(graphs: Graphs) -> NDArray[np.int64]:
    """[edges, 2], with nodes counted from 0 in each graph."""
    near = np.repeat(np.arange(graphs.num_nodes), np.diff(graphs.edge_ptr))
    first = graphs.node_ptr[:-1].repeat(np.diff(graphs.node_ptr))[near]
    return np.column_stack([near - first, graphs.neighbours - first])


def _extends(value: Any, given: torch.Tensor) -> bool:
    """Whether it is `given` with further columns, or with further rows of zeros below it."""
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided or value.dim() != 2:
        return False
    rows, width = given.shape
    is_kept = value.dtype == given.dtype and torch.equal(value[:rows, :width], given)
    return is_kept and (len(value) == rows or not value[rows:, :width].any())


def _is_news(name: str, field: Field, graphs: Graphs) -> bool:
    """What the store already has stays with the store, where our kernels can use it."""
    edge_ptr = graphs.edge_ptr[graphs.node_ptr]
    if name == "num_nodes":
        return not np.array_equal(field.values, np.diff(graphs.node_ptr))
    if name == "edge_index":
        is_same = np.array_equal(field.ptr, edge_ptr)
        is_same = is_same and np.array_equal(field.steps.ravel(), np.diff(graphs.node_ptr))
        return not (is_same and np.array_equal(field.values, _local_edges(graphs)))
    if name in ("x", "edge_attr") and not field.values.shape[1]:
        return not np.array_equal(field.ptr, graphs.node_ptr if name == "x" else edge_ptr)
    return True


def _refuse_rounding(job: _Application, graphs: Graphs) -> None:
    """PyG casts what it appends to the type of `x`, and so would turn an encoding into zeros."""
    is_rounded = False
    # A transform that fails on floats uses the labels as indices, and so knows their type.
    with _repeatably(), suppress(Exception):
        for data, _ in job.unpack(graphs):
            whole = job.transform(data.clone()).x
            exact = job.transform(data.update({"x": data.x.float()})).x
            is_rounded |= not whole.is_floating_point() and bool(exact.frac().any())
    if is_rounded:
        raise InputError(
            "The transform appends fractions to x, which holds whole numbers under raw_labels, so "
            "they would be rounded away. Give them an attribute of their own, as attr_name does."
        )


def _unusable(name: str, reason: str) -> InputError:
    return InputError(f"The transform's {name} cannot reach the model: it {reason}.")
