"""The metric by which each named benchmark is scored in the literature."""

import re

from cosgnn.text import plain_name

_METRICS = {
    r"(ogbg)?(mol)?(pcba|muv)|peptidesfunc": "auprc",
    r"(ogbg)?(mol)?(esol|freesolv|lipo)|lipophilicity|delaney(processed)?": "rmse",
    r"(ogbg)?(mol)?(hiv|bace|bbbp|clintox|sider|tox21|toxcast)|goodhiv.*": "auroc",
    r"zinc12k|peptidesstruct": "mae",
    r"good(motif|sst2).*": "accuracy",
}


def standard_metric(name: str) -> str | None:
    plain = plain_name(name)
    return next((m for pattern, m in _METRICS.items() if re.fullmatch(pattern, plain)), None)
