"""Each metric's name in full, and what it means to someone who has never met it."""

from offby.metrics.metric import Metric

_DEVIANCE = "how badly the predictions fit, in the way that suits counts and claims"
# By family: the name in full where the label is short for one, and its meaning.
_PLAIN = {
    "mae": ("mean absolute error", "the average size of a miss"),
    "rmse": ("root mean squared error", "an average in which large misses count for more"),
    "mse": ("mean squared error", "the average of the squared misses"),
    "mean_error": ("", "actual minus predicted, so above 0 where predictions are too low"),
    "r2": ("share of variance explained", "1 for no misses and 0 for guessing the mean"),
    "d2": ("share of loss explained", "1 for no misses and 0 for the best constant"),
    "explained_variance": ("", "1 if every miss is the same, and 0 for a constant"),
    "correlation": ("", "1 if predictions rise in a line with the actual values"),
    "medae": ("median absolute error", "the size of the middle miss"),
    "max_error": ("", "the largest miss"),
    "mape": ("mean absolute percentage error", "the average miss, as a share of each value"),
    "smape": (
        "symmetric mean absolute percentage error",
        "the average miss, as a share of each value and its prediction",
    ),
    "wape": ("weighted absolute percentage error", "all misses, as a share of the total"),
    "msle": ("mean squared logarithmic error", "an average of misses as ratios"),
    "rmsle": ("root mean squared logarithmic error", "an average of misses as ratios"),
    "mase": ("mean absolute scaled error", "the average miss, with 1 for a naive forecast's"),
    "rmsse": ("root mean squared scaled error", "1 for a naive forecast, with large misses costly"),
    "gini": ("Gini index", "1 for the rows in perfect order and 0 for chance"),
    "actual_to_expected": ("ratio of actual to expected", "1 where the totals agree"),
    "pinball": ("pinball loss", "the cost of misses when too low and too high cost differently"),
    "huber": ("Huber loss", "squared error for small misses, and absolute error for large ones"),
    "tweedie_deviance": ("", _DEVIANCE),
    "poisson_deviance": ("", _DEVIANCE),
    "gamma_deviance": ("", _DEVIANCE),
    "wis": ("weighted interval score", "the width of a forecast's ranges plus a cost for misses"),
    "wql": ("weighted quantile loss", "the weighted interval score, as a share of the total"),
    "dispersion": ("", "the part of the interval score that is width"),
    "overprediction": ("", "the part of the interval score from forecasts that were too high"),
    "underprediction": ("", "the part of the interval score from forecasts that were too low"),
    "coverage": ("", "how often the actual value fell within the range, which should match it"),
    "width": ("", "the average width of the range"),
    "interval_score": ("", "the width of the range plus a cost for misses"),
    "accuracy": ("", "the share of rows that are right"),
    "balanced_accuracy": ("", "the share that is right, with each class counting equally"),
    "precision": ("", "the share of a class's predictions that are right"),
    "recall": ("", "the share of a class's rows that are found"),
    "f1": ("F1 score", "high only if a class is found, and with few false alarms"),
    "kappa": ("Cohen's kappa", "1 for no mistakes and 0 for guessing"),
    "mcc": ("Matthews correlation", "1 for no mistakes and 0 for guessing"),
    "log_loss": ("", "how surprised the model was by what happened"),
    "brier": ("Brier score", "the average squared gap between a chance and the outcome"),
    "auc": ("area under the ROC curve", "1 for the rows in perfect order and 0.5 for chance"),
    "average_precision": ("", "how many of the top-scored rows are positive"),
}


def _entry(metric: Metric) -> tuple[str, str]:
    if metric.averaging:
        return "", _PLAIN[metric.base_name][1]
    return ("", "") if metric.is_own else _PLAIN.get(metric.name.partition(":")[0], ("", ""))


def full_name(metric: Metric) -> str:
    """For the middle of a sentence."""
    name, first = _entry(metric)[0], metric.label.partition(" ")[0]
    if name and first.lower() in ("pinball", "huber"):
        return f"{name} at{metric.label.removeprefix(first)}"
    if metric.takes == "quantile" and ":" in metric.name and not name:
        aspect = first.lower().replace("interval", "score")
        return f"{metric.label.rpartition(' ')[2]} interval {aspect}"
    if first == "Tweedie" and not metric.is_own:
        return "Tweedie deviance"
    is_proper = metric.is_own or first == "Poisson"
    return name or (metric.label if is_proper else metric.label[0].lower() + metric.label[1:])


def introduce(metric: Metric) -> str:
    """The full name, with the label in brackets where that is an abbreviation."""
    name = full_name(metric)
    if name == "Tweedie deviance":
        return f"{name} at power{metric.label.removeprefix(name)}"
    is_short = (
        metric.label.partition(" ")[0].lower() not in name.lower() and "/" not in metric.label
    )
    return f"{name} ({metric.label})" if is_short else name


def define(metric: Metric) -> str:
    """A sentence, or nothing for a user's own loss."""
    name, meaning = introduce(metric), _entry(metric)[1]
    return meaning and f"{name[0].upper()}{name[1:]} is {meaning}."
