"""Predictions as a table: a row for each record of the source, in its order."""

import re

import numpy as np
import pyarrow as pa

from bench.export.description import Description
from bench.export.ensemble import Outputs
from cosgnn.data.classes import sorted_positions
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
    for name, values in _answers(outputs.predictions, description).items():
        columns[name] = pa.array(values).take(answers)
    columns["skipped"] = pa.array(reasons, pa.string()).take(order)
    for index, values in enumerate(outputs.embeddings.T):
        columns[f"embedding_{index}"] = pa.array(values).take(answers)
    return pa.table(columns)


def _answers(predictions: np.ndarray, description: Description) -> dict[str, np.ndarray]:
    names = description.classes
    columns = dict(zip(names, predictions.T, strict=False))
    match description.objective:
        case "classes":
            called = predictions.argmax(axis=1)
            if description.threshold is not None:
                called = (predictions[:, 1] > description.threshold).astype(np.int64)
            shown = {f"p({names[i]})": predictions[:, i] for i in sorted_positions(names)}
            return {"prediction": _label_values(names)[called]} | shown
        case "tasks":
            yes = (predictions > (description.task_thresholds or 0.5)).astype(np.int64)
            calls = {f"prediction({name})": yes[:, i] for i, name in enumerate(names)}
            return calls | {f"p({name})": column for name, column in columns.items()}
        case "values" if len(names) == 1:
            return {"prediction": predictions[:, 0]}
        case "values":
            return {f"prediction({name})": column for name, column in columns.items()}
    flagged = (predictions[:, 0] > description.threshold).astype(np.int64)
    return {"prediction": np.array(names)[flagged], "anomaly_score": predictions[:, 0]}


def _label_values(classes: list[str]) -> np.ndarray:
    """Whole numbers if that is what the labels were, so that the two compare equal."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", name) for name in classes):
        return np.array(classes).astype(np.int64)
    return np.array(classes)
