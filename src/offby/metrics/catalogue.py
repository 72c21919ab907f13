"""Every metric of numbers, declared once. Validation, `offby metrics` and the laws read this."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from offby.errors import InputError
from offby.metrics import from_means, terms
from offby.metrics.metric import Metric, OrderStatistic
from offby.metrics.terms import (
    ABSOLUTE_ERROR,
    CENTRED_ACTUAL,
    CENTRED_ERROR,
    CENTRED_PREDICTED,
    SQUARED_ERROR,
    Domain,
    Factor,
    Term,
    spread,
    squared,
)

_CONSTANT_ACTUAL = "the actual values are all the same"
_DEVIANCES = {1.0: "Poisson deviance", 2.0: "Gamma deviance"}
_NO_HISTORY = "a series has a flat history, or none"
_FORCED_FINITE = "scikit-learn returns 0 or 1 where this is undefined."
_LOG_ERROR = Factor(
    terms.log_error,
    linear=False,
    compiles=False,
    domain=Domain("MSLE", -1, -1, "actual values and predictions above -1"),
)

MAE = Metric(
    "mae", "MAE", (ABSOLUTE_ERROR,), from_means.same,
    formula="mean |e|", rewards="the median",
)  # fmt: skip
MSE = Metric(
    "mse", "MSE", (SQUARED_ERROR,), from_means.same,
    formula="mean e²", rewards="the mean", unit="squared",
)  # fmt: skip
RMSE = Metric(
    "rmse", "RMSE", (SQUARED_ERROR,), from_means.root,
    formula="√(mean e²)", rewards="the mean", at_least=MAE,
    versus_sklearn="scikit-learn overflows on errors above 1e154 and underflows below 1e-162.",
)  # fmt: skip
MEAN_ERROR = Metric(
    "mean_error", "Mean error", (terms.ERROR,), from_means.same,
    formula="mean e", rewards="the right total", best=0.0, low=-math.inf,
)  # fmt: skip
R2 = Metric(
    "r2", "R²", (SQUARED_ERROR, *spread(CENTRED_ACTUAL)), from_means.r2,
    formula="1 − mean e² / var y", rewards="the mean",
    unit="none", best="highest", low=-math.inf, high=1,
    undefined=_CONSTANT_ACTUAL, versus_sklearn=_FORCED_FINITE,
)  # fmt: skip
GINI = Metric(
    "gini", "Gini", (), from_means.same, order=OrderStatistic("gini"),
    formula="cov(y, rank of p) / cov(y, rank of y), with tied ranks averaged",
    rewards="the right order", unit="none", best="highest", low=-1, high=1,
    undefined=_CONSTANT_ACTUAL,
)  # fmt: skip
ACTUAL_TO_EXPECTED = Metric(
    "actual_to_expected", "Actual/expected", (terms.ACTUAL, terms.PREDICTED), from_means.ratio,
    formula="mean y / mean p", rewards="the right total", unit="none", best=1.0,
    low=-math.inf, undefined="the predictions sum to 0",
)  # fmt: skip

PLAIN = (
    MAE,
    MSE,
    RMSE,
    MEAN_ERROR,
    R2,
    Metric(
        "explained_variance", "Explained variance",
        (*spread(CENTRED_ERROR), *spread(CENTRED_ACTUAL)), from_means.explained_variance,
        formula="1 − var e / var y", rewards="the mean, up to a constant bias",
        unit="none", best="highest", low=-math.inf, high=1,
        undefined=_CONSTANT_ACTUAL, versus_sklearn=_FORCED_FINITE,
    ),
    Metric(
        "correlation", "Correlation",
        (
            Term(CENTRED_ACTUAL, CENTRED_PREDICTED),
            *spread(CENTRED_PREDICTED),
            *spread(CENTRED_ACTUAL),
        ),
        from_means.correlation,
        formula="cov(y, p) / (sd y × sd p)", rewards="the mean, up to scale and bias",
        unit="none", best="highest", low=-1, high=1,
        undefined="the actual values, or the predictions, are all the same",
    ),
    Metric(
        "medae", "Median AE", (), from_means.same, order=OrderStatistic("median_error"),
        formula="median |e|", rewards="the most common values",
    ),
    Metric(
        "max_error", "Max error", (replace(ABSOLUTE_ERROR, largest=True),), from_means.same,
        formula="max |e|", rewards="the middle of the range",
        versus_sklearn="scikit-learn takes no weights; here a row of weight 0 does not count.",
    ),
    Metric(
        "mape", "MAPE", (Term(Factor(terms.relative_error, linear=False)),), from_means.same,
        formula="mean |e / y|", rewards="predictions below the median", unit="percent",
        undefined="an actual value is 0",
        versus_sklearn="scikit-learn divides by 2.2e-16 in place of 0, and returns a huge number.",
    ),
    Metric(
        "smape", "sMAPE", (Term(Factor(terms.symmetric_error, linear=False)),), from_means.same,
        formula="mean 2|e| / (|y| + |p|), with 0/0 as 0", rewards="no simple statistic",
        unit="percent", high=2,
    ),
    Metric(
        "wape", "WAPE", (ABSOLUTE_ERROR, terms.ABSOLUTE_ACTUAL), from_means.ratio,
        formula="mean |e| / mean |y|", rewards="the median", unit="percent",
        undefined="every actual value is 0",
    ),
    Metric(
        "msle", "MSLE", (squared(_LOG_ERROR),), from_means.same,
        formula="mean (ln(1+y) − ln(1+p))²", rewards="the geometric mean of 1 + y", unit="none",
    ),
    Metric(
        "rmsle", "RMSLE", (squared(_LOG_ERROR),), from_means.root,
        formula="√MSLE", rewards="the geometric mean of 1 + y", unit="none",
    ),
    Metric(
        "mase", "MASE", (Term(Factor(terms.scaled_error, "naive_mae", linear=False)),),
        from_means.same,
        formula="mean (|e| / MAE of the naive forecast on the series' history)",
        rewards="the median", unit="none", undefined=_NO_HISTORY,
    ),
    Metric(
        "rmsse", "RMSSE", (squared(Factor(terms.scaled_error, "naive_rmse", linear=False)),),
        from_means.root,
        formula="√mean (e² / MSE of the naive forecast on the series' history)",
        rewards="the mean", unit="none", undefined=_NO_HISTORY,
    ),
    GINI,
    ACTUAL_TO_EXPECTED,
)  # fmt: skip


def pinball(alpha: float = 0.5) -> Metric:
    if not 0 <= alpha <= 1:
        raise InputError(f"The quantile of pinball must lie from 0 to 1, as in 0.9; got {alpha:g}.")
    return Metric(
        f"pinball:{alpha:.15g}", f"Pinball {alpha:.15g}",
        (Term(Factor(terms.pinball, alpha)),), from_means.same,
        formula="mean max(α e, (α − 1) e)", rewards="the quantile α",
    )  # fmt: skip


def huber(delta: float = 1.0) -> Metric:
    if not 0 < delta < math.inf:
        raise InputError(f"The delta of huber must be a number above 0; got {delta:g}.")
    return Metric(
        f"huber:{delta:.15g}", f"Huber {delta:.15g}",
        (Term(Factor(terms.huber, delta, linear=False)),), from_means.same,
        formula="mean of e²/2 where |e| ≤ δ, else δ(|e| − δ/2)",
        rewards="a value between the median and the mean", unit="squared",
    )  # fmt: skip


def tweedie_deviance(power: float = 0.0) -> Metric:
    if 0 < power < 1 or not math.isfinite(power):
        raise InputError(
            f"No Tweedie distribution has power {power:g}. Use at most 0, or at least 1 "
            "(1 is Poisson, 2 is gamma)."
        )
    if power < 0:
        above, needs = -math.inf, ""
    elif power < 2:
        above, needs = math.nextafter(0, -1), "actual values of at least 0 and "
    else:
        above, needs = 0, "actual values and "
    domain = Domain(f"Tweedie deviance at power {power:g}", above, 0, needs + "predictions above 0")
    deviance = Factor(terms.tweedie, power, linear=False, compiles=False, domain=domain)
    if power == 1.5:
        deviance = replace(deviance, formula=terms.tweedie_three_halves, compiles=True)
    return Metric(
        f"tweedie_deviance:{power:.15g}", _DEVIANCES.get(power, f"Tweedie deviance {power:.15g}"),
        (Term(deviance) if power else SQUARED_ERROR,), from_means.same,
        formula="mean unit deviance: power 0 is MSE, 1 Poisson, 2 gamma",
        rewards="the mean", unit="none" if power else "squared",
    )  # fmt: skip


def d2(base: Metric = MSE) -> Metric:
    skill = replace(
        R2, name=f"d2:{base.name}", label=f"D² ({base.label})", rewards=base.rewards,
        formula="1 − loss / loss of the best constant prediction",
    )  # fmt: skip
    family = base.name.partition(":")[0]
    if base.terms == MSE.terms and family != "rmse":
        return skill
    if family == "mae":
        order = OrderStatistic("constant_pinball", 0.5)
        return replace(skill, terms=base.terms, from_means=from_means.half_skill, order=order)
    if family != "pinball" and not family.endswith("_deviance"):
        raise InputError(f"d2 takes mae, mse, pinball or tweedie_deviance; got {base.name!r}.")
    loss = base.terms[0].first
    if family == "pinball":
        order = OrderStatistic("constant_pinball", float(loss.parameter))
        return replace(skill, terms=base.terms, from_means=from_means.skill, order=order)
    potential = Term(
        replace(loss, formula=terms.tweedie_potential, shared=True, compiles=False, domain=None)
    )
    mean = Term(replace(terms.ACTUAL.first, linear=False))  # to stay in the potential's unit
    return replace(
        skill,
        terms=(*base.terms, potential, mean, *spread(CENTRED_ACTUAL)),
        from_means=partial(from_means.tweedie_skill, float(loss.parameter)),
    )


DEVIANCES = (
    replace(tweedie_deviance(1), name="poisson_deviance", formula="mean 2(y ln(y/p) − e)"),
    replace(tweedie_deviance(2), name="gamma_deviance", formula="mean 2(e/p − ln(y/p))"),
)

# The metrics that take a parameter, with what to call it.
FAMILIES: dict[str, tuple[Callable[..., Metric], str]] = {
    "pinball": (pinball, "α"),
    "huber": (huber, "δ"),
    "tweedie_deviance": (tweedie_deviance, "power"),
    "d2": (d2, "metric"),
}
