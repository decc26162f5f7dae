"""Predictions as a table: a row for each record of the source, in its order."""

import numpy as np
import pyarrow as pa

from bench.export.averaging import Outputs
from bench.export.description import Description
from bench.tasks.task import Predicted
from cosgnn.data.dataset import Dataset


def make_rows(chunk: Dataset, outputs: Outputs, description: Description) -> pa.Table:
    """Records that gave no graph, and graphs that were refused, have only their reason."""
    count, skipped = chunk.graphs.num_graphs, chunk.skipped
    rows = np.append(chunk.source_rows, np.array([record.row for record in skipped], np.int64))
    order = rows.argsort()
    texts: dict[str, list[str | None]] = {}
    if chunk.ids is not None:
        texts["id"] = [*chunk.ids, *(record.id for record in skipped)]
    if chunk.smiles is not None:
        texts["smiles"] = [*chunk.smiles, *(None for _ in skipped)]
    reasons = [outputs.refused.get(graph) for graph in range(count)]
    reasons += [f"{record.place}: {record.reason}" for record in skipped]

    answered = np.setdiff1d(np.arange(count), list(outputs.refused))
    answer = np.full(len(rows), -1)
    answer[answered] = np.arange(len(answered))
    answers = pa.array(answer[order], mask=answer[order] < 0)
    columns = {"row": pa.array(rows[order])}
    columns |= {name: pa.array(text, pa.string()).take(order) for name, text in texts.items()}
    task, predicted = description.scoring_task, Predicted(outputs.mean, outputs.spread)
    for name, values in task.answers(
        description.classes, predicted, description.thresholds
    ).items():
        columns[name] = pa.array(values, from_pandas=True).take(answers)
    columns["skipped"] = pa.array(reasons, pa.string()).take(order)
    for index, values in enumerate(outputs.embeddings.T):
        columns[f"embedding_{index}"] = pa.array(values).take(answers)
    return pa.table(columns)
