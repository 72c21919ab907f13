"""Which model or forecast is better, and why."""

from importlib import import_module
from typing import TYPE_CHECKING

from offby.errors import InputError, UndefinedMetricWarning
from offby.scoring.class_functions import (
    accuracy,
    auc,
    average_precision,
    balanced_accuracy,
    brier,
    f1,
    kappa,
    log_loss,
    mcc,
    precision,
    recall,
)
from offby.scoring.functions import (
    actual_to_expected,
    correlation,
    d2,
    explained_variance,
    gamma_deviance,
    gini,
    huber,
    mae,
    mape,
    mase,
    max_error,
    mean_error,
    medae,
    mse,
    msle,
    pinball,
    poisson_deviance,
    r2,
    rmse,
    rmsle,
    rmsse,
    smape,
    tweedie_deviance,
    wape,
)
from offby.scoring.quantile_functions import (
    coverage,
    dispersion,
    interval_score,
    overprediction,
    underprediction,
    width,
    wis,
    wql,
)
from offby.scoring.score import score
from offby.scoring.tally import Tally
from offby.settings import configure

if TYPE_CHECKING:
    from offby.arithmetic.check import Check, check
    from offby.arithmetic.explain import Explanation, explain
    from offby.classes.confusion import Confusion, confusion
    from offby.comparison.compare import compare
    from offby.comparison.diebold_mariano import diebold_mariano
    from offby.comparison.gate import Gate, gate
    from offby.comparison.result import Comparison

__all__ = [
    "Check",
    "Comparison",
    "Confusion",
    "Explanation",
    "Gate",
    "InputError",
    "Tally",
    "UndefinedMetricWarning",
    "accuracy",
    "actual_to_expected",
    "auc",
    "average_precision",
    "balanced_accuracy",
    "brier",
    "check",
    "compare",
    "configure",
    "confusion",
    "correlation",
    "coverage",
    "d2",
    "diebold_mariano",
    "dispersion",
    "explain",
    "explained_variance",
    "f1",
    "gamma_deviance",
    "gate",
    "gini",
    "huber",
    "interval_score",
    "kappa",
    "log_loss",
    "mae",
    "mape",
    "mase",
    "max_error",
    "mcc",
    "mean_error",
    "medae",
    "mse",
    "msle",
    "overprediction",
    "pinball",
    "poisson_deviance",
    "precision",
    "r2",
    "recall",
    "rmse",
    "rmsle",
    "rmsse",
    "score",
    "smape",
    "tweedie_deviance",
    "underprediction",
    "wape",
    "width",
    "wis",
    "wql",
]

# These load on first use, so that scoring arrays needs NumPy alone.
_MODULES = {
    "comparison.compare": ["compare"],
    "comparison.result": ["Comparison"],
    "comparison.gate": ["gate", "Gate"],
    "comparison.diebold_mariano": ["diebold_mariano"],
    "arithmetic.explain": ["explain", "Explanation"],
    "arithmetic.check": ["check", "Check"],
    "classes.confusion": ["confusion", "Confusion"],
}

if not TYPE_CHECKING:  # or a type checker would take any misspelt name for one of these

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"offby.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'offby' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
