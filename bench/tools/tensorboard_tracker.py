"""Fits as TensorBoard runs: an event file for each, with its settings for the HParams tab."""

import re
import time
from itertools import zip_longest
from pathlib import Path
from urllib.parse import quote

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from bench.tools.tracker import Curves, TrackedFit
from cosgnn.cache import atomic_write, content_hash

_MAX_NAME_BYTES = 200


class TensorBoardTracker:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, Path] = {}

    def keys(self) -> set[str]:
        files = self._folder.glob("*/*/fold-*/fit-*/events.out.tfevents.*.cosgnn")
        self._files = {file.name.split(".")[-2]: file for file in files}
        return set(self._files)

    def add(self, fit: TrackedFit, curves: Curves) -> None:
        now, settings = time.time(), fit.settings
        if fit.outcome.reason:
            settings["reason"] = fit.outcome.reason
        summaries = [(0, hparams_pb(settings, "/".join(fit.path), now)), (0, _scalars(fit.figures))]
        for epoch, values in enumerate(zip_longest(*curves.values()), 1):
            summaries.append((epoch, _scalars(dict(zip(curves, values, strict=True)))))
        folder = self._folder.joinpath(*map(_folder_name, fit.path))
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"events.out.tfevents.{now:.0f}.{fit.key}.cosgnn"
        with atomic_write(path) as file:
            writer = RecordWriter(file)
            writer.write(Event(wall_time=now, file_version="brain.Event:2").SerializeToString())
            for step, summary in summaries:
                writer.write(Event(wall_time=now, step=step, summary=summary).SerializeToString())
        self._files[fit.key] = path

    def remove(self, key: str) -> None:
        self._files.pop(key).unlink(missing_ok=True)


def _scalars(values: dict[str, float]) -> Summary:
    known = ((tag, value) for tag, value in values.items() if value is not None)
    return Summary(value=[Summary.Value(tag=tag, simple_value=value) for tag, value in known])


def _folder_name(text: str) -> str:
    """One level of a path, whatever the user's text holds."""
    name = re.sub(r"[^\w ()=,@+.-]", lambda found: quote(found[0], safe=""), text)
    name = re.sub(r"^\.", "%2E", name)
    if len(name.encode()) <= _MAX_NAME_BYTES:
        return name
    return f"{name.encode()[:_MAX_NAME_BYTES].decode(errors='ignore')}-{content_hash(text)[:8]}"
