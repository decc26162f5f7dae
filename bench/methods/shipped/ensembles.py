"""Methods that are formed from the fits of others."""

from bench.methods.method import Method
from bench.search.ensembling import Rule

METHODS = [
    Method(
        name="auto",
        summary="An ensemble of the other methods' fits, weighted in each fold by validation",
        trainer="bench.methods.ensemble:EnsembleTrainer",
        rule=Rule(),
        target_kinds=("classes", "tasks", "values", "anomaly"),
        members=(
            *("cos-gin", "gine", "wl-oa", "trees", "fingerprints"),
            *("glocalkd", "ocgtl", "wl-isolation-forest", "node-count"),
        ),
    )
]
