from pathlib import Path

from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

import bench

space = bench.param_space("cos-gin")
space["lr"] = tune.loguniform(1e-4, 1e-2)  # Any setting can be changed, fixed or left out.

with bench.local_ray():  # A Ray that listens on loopback only. Leave it out to use your own.
    results = tune.Tuner(
        bench.trainable("cos-gin", "demo-cycles", fold=0, epochs=16),
        param_space=space,
        tune_config=tune.TuneConfig(
            metric="validation_score",
            mode="max",
            num_samples=8,
            search_alg=OptunaSearch(seed=0),
            scheduler=ASHAScheduler(max_t=16, grace_period=4, reduction_factor=2),
            reuse_actors=True,  # An actor then keeps the data on its device.
        ),
        run_config=tune.RunConfig(storage_path=str(Path("runs").absolute()), verbose=0),
    ).fit()

best = results.get_best_result(scope="all")
print(best.config, best.metrics["best_validation_score"])
