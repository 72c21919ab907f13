"""The parameters that the metric functions share, described once."""

from typing import Any, Literal

Missing = Literal["raise", "drop"]
ZeroDivision = Literal["warn"] | float
Score = Any  # a float, or an array with multioutput="raw_values"

_ROWS = """\
sample_weight : array, optional
    A weight of at least 0 for each row.
missing : "raise" or "drop"
    Whether a row with a missing value is refused or left out."""
NUMBERS = f"""\
y_true : array
    The actual values y: one for each row, or a column for each output.
y_pred : array
    The predictions p, in the same shape. The error e is y − p.
...
multioutput : "uniform_average", "variance_weighted", "raw_values" or array
    How to average over outputs. "raw_values" returns an array, with a score for each.
{_ROWS}"""

_LABEL_ARRAYS = """\
y_true, y_pred : array
    The actual and the predicted labels: numbers, text or booleans.
..."""
LABELS = f"""\
{_LABEL_ARRAYS}
labels : list, optional
    Every class. Any other label is rejected.
{_ROWS}"""
LABEL_SUBSET = f"""\
{_LABEL_ARRAYS}
labels : list, optional
    The classes to score, in order. By default, those that are actual or predicted, sorted.
{_ROWS}"""
PER_CLASS = f"""\
{LABEL_SUBSET}
pos_label : class, optional
    The positive class. The default is 1, True or "yes".
average : "auto", "binary", "macro", "weighted", "micro" or None
    "auto" gives the positive class's score for two classes, and the macro average for more. None
    gives an array, with a score for each class.
zero_division : "warn", 0, 1 or nan
    The score of a class for which it is 0/0. "warn" is 0 with an UndefinedMetricWarning, and nan
    leaves the class out of an average."""
PROBABILITIES = f"""\
y_true : array
    The actual labels.
y_pred : array
    The probability of `pos_label`, or a column for each class, as `predict_proba` gives.
...
labels : list, optional
    Every class, in the order of the columns of `y_pred`. By default, those of `y_true`, sorted.
pos_label : class, optional
    The positive class. For one column the default is the greater label, as in scikit-learn.
{_ROWS}"""
RANKING = f"""\
{PROBABILITIES}
average : "macro", "weighted", "micro" or None
    How to average over more than two classes. None gives an array, with a score for each."""
QUANTILES = f"""\
y_true : array
    The actual values.
y_pred : array or dict
    A column for each level, or a dict from level to column.
quantiles : list, optional
    The level of each column, between 0 and 1.
{_ROWS}"""
PERCENTAGE = """
percentage : float, optional
    The interval's level, such as 90. The default is the widest that the quantiles give."""
