"""Advice about options, in results. A report leaves it out, as its reader runs no command."""

import re

PAIRWISE = " To compare each pair of models on the rows that both have, use --missing pairwise."
BY_SERIES = " With --by and the series column, the others get their scores."
IF_NUMBERS = " (--kind number if not)"
IF_LABELS = " (--kind label if they are)"
LIST_CLASSES = "; if that is a class, list every class (--label, or labels= in Python)"
DECIMAL = " If that is wrong, pass --decimal {}"
SHEET = " Choose another with --sheet."
NAME_DEPENDENCE = " If they are not, name --cluster or --time."
MORE_RESAMPLES = " With so many comparisons, some leads need more --resamples to be shown."
SEASON = ": for a seasonal one, use --season {}"
BOUND_LEVELS = "; give the levels of the two, as in --quantiles 0.1,0.9"
APPLY_WEIGHTS = "; pass --weight to apply them"
ANY_SCORES = " To rank them as scores, use --metric auc."
IN_JSON = " The JSON output holds them all."

_PHRASES = [text for name, text in globals().items() if name.isupper()]


def without_advice(text: str) -> str:
    pattern = "|".join(re.escape(own).replace(r"\{\}", r"(?:\d+|[.,])") for own in _PHRASES)
    return re.sub(pattern, "", text)
