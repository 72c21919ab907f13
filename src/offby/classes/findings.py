"""The measures of a confusion matrix that have no value."""

import math
from collections.abc import Iterator
from itertools import compress

import numpy as np

from offby.classes.record import PER_CLASS, ModelConfusion
from offby.finding import Finding
from offby.keys.labels import Label
from offby.metrics.classifiers import KAPPA, MCC, describe_zero_division
from offby.wording import quoted

_NO_VALUE_WHEN = {
    "precision": "never predicted",
    "recall": "never the actual class",
    "specificity": "the actual class of every row",
}


def undefined(labels: list[Label], models: list[ModelConfusion]) -> Iterator[Finding]:
    for model in models:
        whose = f" of {model.model}" if len(models) > 1 else ""
        absent = np.isnan(model.per_class["f1"])
        gaps = {"f1": (absent, "neither actual nor predicted in any row")} | {
            name: (np.isnan(model.per_class[name]) & ~absent, why)
            for name, why in _NO_VALUE_WHEN.items()
        }
        for name, (lacking, why) in gaps.items():
            if classes := list(compress(labels, lacking)):
                subject = "Precision, recall and F1" if name == "f1" else PER_CLASS[name]
                verb, them = ("is", "it") if len(classes) == 1 else ("are", "them")
                is_zero = name in ("precision", "recall")
                consequence = f"count {them} as 0" if is_zero else f"leave {them} out"
                yield Finding(
                    "undefined",
                    f"{subject}{whose} {'are' if name == 'f1' else 'is'} undefined for "
                    f"{quoted(classes)}, which {verb} {why}. The means {consequence}.",
                    {"model": model.model, "metric": name, "labels": classes},
                )
        if math.isnan(model.overall["kappa"]):
            message = f"Kappa{whose} is undefined because {KAPPA.undefined}."
            yield Finding("undefined", message, {"model": model.model, "metric": "kappa"})
        if min(np.count_nonzero(model.support), np.count_nonzero(model.predicted)) < 2:
            scope = f" for {model.model}" if len(models) > 1 else ""
            message = describe_zero_division(MCC, scope=scope)
            yield Finding("undefined", message, {"model": model.model, "metric": "mcc"})
