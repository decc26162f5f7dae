"""An exported model, from any source of graphs to a table of predictions."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from bench.export.averaging import AveragedModel
from bench.export.description import Description
from bench.export.inputs import COLUMN_OPTIONS, conform
from bench.export.rows import make_rows
from bench.export.unknown_labels import UnknownLabels
from cosgnn.data.loading import load_chunks
from cosgnn.data.options import DataOptions
from cosgnn.data.sources.no_effect import refuse_ineffective
from cosgnn.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

CHUNK_GRAPHS = 8192


class Predictor:
    """`bench.load_model` makes one. `description` holds the classes, scores and configurations."""

    def __init__(self, description: Description, model: AveragedModel) -> None:
        self.description, self._model = description, model

    def predict(
        self,
        source: Any,
        *,
        embeddings: bool = False,
        data_dir: str | Path | None = None,
        **columns: Any,
    ) -> "pd.DataFrame":
        """A row for each of the source's records, in order.

        Args:
            source: Whatever a sweep reads, labelled or not: a name, a path, PyG or NetworkX graphs.
                Or a list of SMILES, or one SMILES that is not also a file or a data set's name.
            embeddings: Add each graph's vector, as the columns embedding_0, embedding_1, ...
            data_dir: Where to look for a name.
            columns: `smiles_column`, `id_column`, `node_labels`, `node_attributes`, `edge_labels`
                or `edge_attributes`, if they are not called what they were in training.

        Example:
            >>> table = bench.load_model("models/first").predict("demo-cycles")
            >>> len(table), bool(table.skipped.isna().all())
            (150, True)
        """
        import pandas as pd

        tables = self.tables(source, embeddings=embeddings, data_dir=data_dir, **columns)
        whole = pa.concat_tables(tables)
        return whole.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)

    def tables(
        self,
        source: Any,
        *,
        embeddings: bool = False,
        data_dir: str | Path | None = None,
        **columns: Any,
    ) -> Iterator[pa.Table]:
        """What `predict` returns, as Arrow tables of a few thousand rows with equal columns."""
        inputs = self.description.inputs
        stored = {name: inputs.options[name] for name in COLUMN_OPTIONS if name in inputs.options}
        given = {name: value for name, value in columns.items() if value}
        owners = tuple((name, form.owner) for name, form in inputs.fields.items())
        options = DataOptions(**stored | given, field_owners=owners, version=inputs.version)
        unknown = UnknownLabels(self._model.models, inputs)
        waiting: list[pa.Table] = []
        schema = None
        for chunk in load_chunks(source, data_dir, options, CHUNK_GRAPHS):
            refuse_ineffective(chunk, DataOptions(**given))
            graphs = conform(chunk, inputs)
            outputs = self._model.run(graphs, embeddings, unknown.refusals(chunk))
            if embeddings and len(outputs.mean) and not outputs.embeddings.size:
                raise InputError(f"{self.description.method} has no embeddings. Leave that out.")
            waiting.append(make_rows(chunk, outputs, self.description))
            # Only a graph that was answered shows how wide the embeddings are.
            schema = schema or (waiting[-1].schema if len(outputs.mean) else None)
            if schema:
                yield pa.concat_tables([schema.empty_table(), *waiting], promote_options="default")
                waiting.clear()
        yield from waiting
        unknown.warn()
