"""Suggest the positive one of two classes whose names do not give it."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from offby.batch import VALUE, Roles
from offby.files.table import Table
from offby.keys.labels import BINARY_PAIRS, Label
from offby.schema.compatibility import compute_correlation, normalize_label
from offby.schema.probability_columns import Outputs
from offby.schema.sample import is_sample_complete, to_floats, to_labels


def suggest_positive(
    table: Table, roles: Roles, models: Mapping[str, Outputs], needs_positive_label: bool
) -> Label | None:
    """Return the likeliest positive class, or None if scoring does not need to be told it.

    `needs_positive_label` says whether the metrics need one even for predicted labels.
    """
    single_columns = [outputs[VALUE] for outputs in models.values() if list(outputs) == [VALUE]]
    if not single_columns or not roles.has_classes:
        return None
    if roles.has_labels and not needs_positive_label:
        return None
    columns = [roles.actual, *single_columns] if roles.has_labels else [roles.actual]
    rows = table.sample()
    if _has_customary_classes(to_labels(rows[roles.actual]), roles.has_labels):
        return None
    if not is_sample_complete(table):
        drawn = table.spread([roles.actual, *single_columns])
        rows = rows if drawn is None else drawn
    counts = Counter(label for name in columns for label in to_labels(rows[name]))
    classes = sorted(counts.keys() - {None}, key=lambda label: (counts[label], str(label)))
    if len(classes) != 2:
        return None
    if roles.has_labels:
        return classes[0]  # the rarer class
    is_first = np.array([label == classes[0] for label in to_labels(rows[roles.actual])], float)
    correlation = compute_correlation(is_first, to_floats(rows[single_columns[0]]))
    return classes[0] if correlation >= 0 else classes[1]


def _has_customary_classes(labels: Sequence[Label | None], are_predicted: bool) -> bool:
    """Return whether the classes imply the positive one, or are too many to have one."""
    classes = {normalize_label(label) for label in set(labels)} - {None}
    if len(classes) > 2 or (are_predicted and 1 in classes):
        return True
    return any(classes <= set(pair) for pair in BINARY_PAIRS)
