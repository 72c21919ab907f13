"""One function for each metric of numbers, with scikit-learn's arguments."""

from __future__ import annotations

from numpy.typing import ArrayLike

from offby.docstrings import described
from offby.scoring.parameters import NUMBERS, Missing, Score
from offby.scoring.plan import plan_for, scores_of


@described(NUMBERS)
def mae(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Mean absolute error: mean |e|. It rewards the median.

    >>> mae([2, 4, 6, 8], [3, 4, 4, 9])
    1.0
    """
    return scores_of(plan_for("mae"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def mse(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Mean squared error: mean e². It rewards the mean.

    >>> mse([2, 4, 6, 8], [3, 4, 4, 9])
    1.5
    """
    return scores_of(plan_for("mse"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def rmse(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Root mean squared error: √(mean e²), in the data's unit. It rewards the mean.

    >>> rmse([0, 0], [1, 7])
    5.0
    """
    return scores_of(plan_for("rmse"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def mean_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Mean error: mean e. It is above 0 when predictions are too low.

    >>> mean_error([2, 4], [1, 2])
    1.5
    """
    return scores_of(plan_for("mean_error"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def r2(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Coefficient of determination: 1 − mean e² / var y. The best is 1.

    >>> r2([2, 4, 6, 8], [3, 4, 4, 9])
    0.7
    """
    return scores_of(plan_for("r2"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def explained_variance(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Explained variance: 1 − var e / var y. Unlike R², it forgives a constant bias.

    >>> explained_variance([2, 4, 6], [3, 5, 7])
    1.0
    """
    plan = plan_for("explained_variance")
    return scores_of(plan, y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def correlation(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Pearson's correlation of the predictions with the actual values.

    >>> round(correlation([1, 2, 3], [1, 3, 2]), 9)
    0.5
    """
    plan = plan_for("correlation")
    return scores_of(plan, y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def medae(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Median absolute error: median |e|.

    >>> medae([0, 0, 0], [1, 2, 9])
    2.0
    """
    return scores_of(plan_for("medae"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def max_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Largest absolute error: max |e|.

    >>> max_error([2, 4, 6, 8], [3, 4, 4, 9])
    2.0
    """
    return scores_of(plan_for("max_error"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def mape(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Mean absolute percentage error: mean |e / y|, as a fraction. A y of 0 gives `nan`.

    >>> mape([2, 4], [1, 5])
    0.375
    """
    return scores_of(plan_for("mape"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def smape(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Symmetric MAPE: mean 2|e| / (|y| + |p|), from 0 to 2, with 0/0 as 0.

    >>> smape([1, 0], [3, 0])
    0.5
    """
    return scores_of(plan_for("smape"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def wape(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Weighted absolute percentage error: mean |e| / mean |y|, as a fraction.

    >>> wape([2, 4, 6, 8], [3, 4, 4, 9])
    0.2
    """
    return scores_of(plan_for("wape"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def msle(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Mean squared logarithmic error: mean (ln(1+y) − ln(1+p))², for values above −1.

    >>> round(msle([1], [3]), 4)  # (ln 2)²
    0.4805
    """
    return scores_of(plan_for("msle"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def rmsle(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Root mean squared logarithmic error: √MSLE, for values above −1.

    >>> round(rmsle([1], [3]), 4)  # ln 2
    0.6931
    """
    return scores_of(plan_for("rmsle"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def gini(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Normalised Gini coefficient: 1 where predictions put the rows in the right order.

    >>> gini([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.5
    """
    return scores_of(plan_for("gini"), y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def actual_to_expected(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """The actual total over the predicted total. The best is 1.

    >>> actual_to_expected([2, 4], [1, 3])
    1.5
    """
    plan = plan_for("actual_to_expected")
    return scores_of(plan, y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def pinball(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    alpha: float = 0.5,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Mean pinball loss: mean max(α e, (α − 1) e). It rewards the quantile α.

    Parameters
    ----------
    alpha : float
        The quantile that was predicted, from 0 to 1.

    >>> pinball([4, 4], [0, 8], alpha=0.75)
    2.0
    """
    plan = plan_for(f"pinball:{alpha}")
    return scores_of(plan, y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def huber(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    delta: float = 1.0,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Mean Huber loss: half the squared error up to `delta`, and linear beyond it.

    Parameters
    ----------
    delta : float
        The size of error, above 0, at which the loss turns linear.

    >>> huber([0, 0], [1, 3])
    1.5
    """
    plan = plan_for(f"huber:{delta}")
    return scores_of(plan, y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def tweedie_deviance(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    power: float = 0.0,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Mean Tweedie deviance. It rewards the mean, at every power.

    Parameters
    ----------
    power : float
        0 is the MSE, 1 is Poisson and 2 is gamma. None lies between 0 and 1.

    >>> tweedie_deviance([0, 2], [1, 2], power=1)
    1.0
    """
    plan = plan_for(f"tweedie_deviance:{power}")
    return scores_of(plan, y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def poisson_deviance(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Mean Poisson deviance, for counts and rates. It rewards the mean.

    >>> poisson_deviance([0, 2], [1, 2])
    1.0
    """
    plan = plan_for("poisson_deviance")
    return scores_of(plan, y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def gamma_deviance(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Mean gamma deviance, for positive amounts. It rewards the mean.

    >>> gamma_deviance([2, 3], [2, 3])
    0.0
    """
    plan = plan_for("gamma_deviance")
    return scores_of(plan, y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def d2(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    metric: str = "mse",
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Skill over the best constant prediction: 1 − loss / its loss.

    Parameters
    ----------
    metric : str
        The loss: "mae", "mse", "pinball:α" or "tweedie_deviance:power".

    >>> d2([2, 4, 6, 8], [3, 4, 4, 9], "mae")
    0.5
    """
    plan = plan_for(f"d2:{metric}")
    return scores_of(plan, y_true, y_pred, sample_weight, multioutput, missing)[0]


@described(NUMBERS)
def mase(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_train: ArrayLike | None = None,
    season: int = 1,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Mean absolute scaled error: the MAE over that of the naive forecast on the history.

    Parameters
    ----------
    y_train : array
        The series' values before the forecasts, in time order.
    season : int
        The naive forecast repeats the value from this many steps before.

    >>> mase([7, 9], [8, 8], y_train=[1, 3, 5])
    0.5
    """
    plan = plan_for("mase")
    return scores_of(plan, y_true, y_pred, sample_weight, multioutput, missing, y_train, season)[0]


@described(NUMBERS)
def rmsse(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_train: ArrayLike | None = None,
    season: int = 1,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    missing: Missing = "raise",
) -> Score:
    """Root mean squared scaled error: the RMSE over the naive forecast's on the history.

    Parameters
    ----------
    y_train : array
        The series' values before the forecasts, in time order.
    season : int
        The naive forecast repeats the value from this many steps before.

    >>> rmsse([7, 9], [8, 8], y_train=[1, 3, 5])
    0.5
    """
    plan = plan_for("rmsse")
    return scores_of(plan, y_true, y_pred, sample_weight, multioutput, missing, y_train, season)[0]
