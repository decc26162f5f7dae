"""Fits as MLflow runs: in the run folder, or wherever $MLFLOW_TRACKING_URI points.

It changes its process's environment and folder, so it is for the follower's process only.
"""

import os
import time
from pathlib import Path
from uuid import uuid4

from bench.tools.tracker import Curves, TrackedFit
from cosgnn.cache import atomic_write

_DATABASE, _NAME = "mlflow.db", "experiment.txt"
_RUN_TAG, _FIT_TAG = "cosgnn.run", "cosgnn.fit"
_DEFAULTS = {
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow would try a server that is down for minutes. The follower tries again by itself.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


class MlflowTracker:
    def __init__(self, folder: Path) -> None:
        os.environ.update(_DEFAULTS | dict(os.environ), MLFLOW_DISABLE_TELEMETRY="true")
        from mlflow import MlflowClient  # It reads those variables as it is imported.

        self._folder, self._uri = folder, os.environ.get("MLFLOW_TRACKING_URI")
        self._runs: dict[str, str] = {}
        if self._uri:
            MlflowClient(self._uri).search_experiments(max_results=1)

    def keys(self) -> set[str]:
        from mlflow import MlflowClient

        self._client = client = MlflowClient(self._uri or self._local_uri())
        own = self._own_name()
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or own
        found = client.get_experiment_by_name(name)
        self._experiment = found.experiment_id if found else client.create_experiment(name)
        self._run_tag = own.rpartition("-")[2]
        ours = f"tags.`{_RUN_TAG}` = '{self._run_tag}'"
        self._runs, token, remains = {}, None, []
        while True:
            page = client.search_runs([self._experiment], ours, page_token=token)
            for run in page:
                if run.info.status == "RUNNING":  # A follower was killed as it wrote this one.
                    remains.append(run.info.run_id)
                else:
                    self._runs[run.data.tags[_FIT_TAG]] = run.info.run_id
            if not (token := page.token):
                break
        for run_id in remains:
            client.delete_run(run_id)
        return set(self._runs)

    def add(self, fit: TrackedFit, curves: Curves) -> None:
        from mlflow.entities import Metric, Param

        now, outcome = int(1000 * time.time()), fit.outcome
        tags = {_RUN_TAG: self._run_tag, _FIT_TAG: fit.key}
        tags |= {"reason": outcome.reason} if outcome.reason else {}
        start = now - int(1000 * outcome.train_seconds)
        run = self._client.create_run(self._experiment, start, tags, "/".join(fit.path)).info.run_id
        metrics = [Metric(name, value, now, 0) for name, value in fit.figures.items()]
        for name, curve in curves.items():
            metrics += (Metric(name, value, now, epoch) for epoch, value in enumerate(curve, 1))
        settings = [Param(name, str(value)) for name, value in fit.settings.items()]
        self._client.log_batch(run, metrics, settings, synchronous=True)
        status = "FINISHED" if outcome.status in ("done", "pruned") else "FAILED"
        self._client.set_terminated(run, status, now)
        self._runs[fit.key] = run

    def remove(self, key: str) -> None:
        self._client.delete_run(self._runs.pop(key))

    def _local_uri(self) -> str:
        from mlflow import MlflowClient

        os.chdir(self._folder)  # Unlike the folder's name, a relative URI needs no escaping.
        if not Path(_DATABASE).exists():
            # MLflow cannot open a database whose tables it was stopped from making.
            partial = Path(f".{uuid4().hex}.partial")
            MlflowClient(f"sqlite:///{partial}").search_experiments(max_results=1)
            partial.replace(_DATABASE)
        return f"sqlite:///{_DATABASE}"

    def _own_name(self) -> str:
        """FOLDER-TOKEN. It tells the run from others of its name, and stays if the folder moves."""
        if not (path := self._folder / _NAME).exists():
            with atomic_write(path) as file:
                file.write(f"{self._folder.parent.name}-{uuid4().hex[:8]}\n".encode())
        return path.read_text("utf-8").strip()
