"""What a metric's name says of its direction and unit."""

import re
import unicodedata
from dataclasses import dataclass

UNNAMED = "score"
UNNAMED_ERROR = "error"
"""For scores of which a table says only that lower is better."""


@dataclass(frozen=True)
class MetricInfo:
    """How a metric is labelled, scaled and ranked in a report."""

    name: str
    label: str
    higher_is_better: bool = True
    unit: str = ""
    """fraction, seconds, bytes, count, whatever else a file states, or empty if not known."""
    is_cost: bool = False
    """A time or a size, as opposed to a measure of quality."""
    direction_assumed: bool = False
    is_coefficient: bool = False
    """It is at most 1 and may be negative. Some print it in percent, and a report does not."""


def _fraction(name: str, label: str) -> MetricInfo:
    return MetricInfo(name, label, unit="fraction")


def _cost(name: str, label: str, unit: str) -> MetricInfo:
    return MetricInfo(name, label, higher_is_better=False, unit=unit, is_cost=True)


KNOWN = {
    metric.name: metric
    for metric in [
        _fraction("accuracy", "Accuracy"),
        _fraction("auroc", "AUROC"),
        _fraction("auprc", "AUPRC"),
        _fraction("ap", "Average precision"),
        _fraction("balanced_accuracy", "Balanced accuracy"),
        _fraction("f1", "F1"),
        _fraction("macro_f1", "Macro F1"),
        _fraction("micro_f1", "Micro F1"),
        _fraction("precision", "Precision"),
        _fraction("recall", "Recall"),
        MetricInfo("error_rate", "Error rate", higher_is_better=False, unit="fraction"),
        MetricInfo("mae", "MAE", higher_is_better=False),
        MetricInfo("rmse", "RMSE", higher_is_better=False),
        MetricInfo("mse", "MSE", higher_is_better=False),
        MetricInfo("r2", "R²", is_coefficient=True),
        MetricInfo("mcc", "MCC", is_coefficient=True),
        _cost("train_epoch", "Training time per epoch", "seconds"),
        _cost("training_time", "Training time", ""),
        _cost("inference", "Inference time, whole set", "seconds"),
        _cost("inference_time", "Inference time", ""),
        _cost("latency_median", "Latency of one graph, median", "seconds"),
        _cost("latency_p95", "Latency of one graph, 95th percentile", "seconds"),
        _cost("preprocess_cold", "Preprocessing, cold", "seconds"),
        _cost("preprocess_cached", "Preprocessing, cached", "seconds"),
        _cost("peak_memory", "Peak memory", "bytes"),
        _cost("parameters", "Parameters", "count"),
    ]
}
"""In the order in which a report prefers them."""

_ALIASES = {
    "acc": "accuracy",
    "auc": "auroc",
    "roc_auc": "auroc",
    "rocauc": "auroc",
    "auc_roc": "auroc",
    "pr_auc": "auprc",
    "auc_pr": "auprc",
    "aupr": "auprc",
    "average_precision": "ap",
    "f1_score": "f1",
    **dict.fromkeys(("f_1", "f1score", "f_score", "fscore", "f_measure", "f1_measure"), "f1"),
    **dict.fromkeys(("f1_macro", "macro_f1_score"), "macro_f1"),
    **dict.fromkeys(("f1_micro", "micro_f1_score"), "micro_f1"),
    **dict.fromkeys(
        (
            *("bacc", "b_acc", "bal_acc", "balacc", "bal_accuracy", "balanced_acc"),
            *("balancedaccuracy", "balanced_accuracy_score"),
        ),
        "balanced_accuracy",
    ),
    **dict.fromkeys(
        (
            *("matthews", "matthews_corrcoef", "matthews_corr", "matthews_correlation"),
            "matthews_correlation_coefficient",
        ),
        "mcc",
    ),
    **dict.fromkeys(
        ("r_2", "r2_score", "r_squared", "rsquared", "r_square", "coefficient_of_determination"),
        "r2",
    ),
    "mean_absolute_error": "mae",
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "train_time": "training_time",
    "test_time": "inference_time",
}
_COST_WORDS = {"time", "runtime", "seconds", "ms", "latency", "memory", "bytes", "params", "flops"}
_ERROR_WORDS = {"loss", "error", "err", "mae", "mse", "rmse", "mape", "nll", "ece", "brier"}


def canonical_name(text: str) -> str:
    """Return one spelling for all of "ROC-AUC (%)", "test auc" and "auroc"."""
    name = "_".join(re.findall(r"[\w@]+", unicodedata.normalize("NFKC", text).casefold()))
    bare = name.removeprefix("test_")
    return _ALIASES.get(name) or _ALIASES.get(bare) or (bare if bare in KNOWN else name)


def describe_metric(name: str) -> MetricInfo:
    """Look a metric up by its canonical name, or else infer its direction from its words."""
    if name in KNOWN:
        return KNOWN[name]
    words = set(name.split("_"))
    label = name.replace("_", " ").capitalize()
    if words & _COST_WORDS:
        return _cost(name, label, "")
    if words & _ERROR_WORDS:
        return MetricInfo(name, label, higher_is_better=False)
    if any(KNOWN[word].unit == "fraction" for word in map(canonical_name, words) if word in KNOWN):
        return _fraction(name, label)
    return MetricInfo(name, label, direction_assumed=True)
