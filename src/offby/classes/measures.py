"""From a tally of labels to the record: the order of the classes, and every measure."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from offby.batch import Source
from offby.classes import findings
from offby.classes.record import OVERALL, ConfusionRecord, ModelConfusion, ShareOf, Shares
from offby.engine.labels import doubts
from offby.engine.labels.counts import ConfusionCounts, select_cells
from offby.engine.left_out import rows_dropped
from offby.engine.tally import JobTally
from offby.errors import InputError
from offby.inference.ranking import RELATIVE_TOLERANCE, rank_scores
from offby.keys.labels import Label
from offby.metrics.class_measures import (
    MEASURES,
    get_class_weights,
    mean_over_classes,
    per_class,
    scale_totals,
    totals_of,
)

_MISTAKES_KEPT = 10
_AXES = {"row": 1, "column": 0, "all": None}


def build_record(tally: JobTally, source: Source, is_listed: bool) -> ConfusionRecord:
    """`is_listed` says that the user listed the classes."""
    counts, (notes, skipped) = tally[ConfusionCounts], source.notes()
    wanted = counts.ordered_labels()
    order = counts.places_of(wanted)
    with np.errstate(all="ignore"):
        models = [
            _measure(model, select_cells(cells, order, order))
            for model, cells in zip(source.roles.models, counts.matrices, strict=True)
        ]
    # The user's own list keeps its types, such as True for 1.
    labels = wanted if is_listed else [counts.labels[at] for at in order]
    mismatches = [] if is_listed else list(doubts.mismatches(counts, source.roles.models))
    labels = _of_one_type(labels)
    scores = np.array([[model.overall[name] for name in OVERALL] for model in models])
    places = rank_scores(-scores, np.full(scores.shape, RELATIVE_TOLERANCE))
    dropped = rows_dropped(tally.left_out, source.roles, tally.read, doubts.blanks(tally.left_out))
    return ConfusionRecord(
        source.name,
        source.roles,
        tally.row_counts(skipped),
        labels,
        models,
        dict(zip(OVERALL, places.T.tolist(), strict=True)),
        [*dropped, *mismatches, *findings.undefined(labels, models)],
        notes,
    )


def _measure(model: str, matrix: NDArray[Any]) -> ModelConfusion:
    """Every measure of one matrix. For a single class, 0/0 gives NaN."""
    support = matrix.sum(axis=1)
    total = support.sum().item()
    totals = scale_totals(totals_of(matrix))
    by_class = per_class(totals)
    occurs = get_class_weights(totals, None)
    weights = np.array([occurs, totals.actual])[:, None]
    # 0/0 counts as 0 in a mean, as in scikit-learn, which has no specificity.
    addends = [
        values if name == "specificity" else np.nan_to_num(values)
        for name, values in by_class.items()
    ]
    means = mean_over_classes(np.array(addends), weights)[..., 0].tolist()
    macro, weighted = (dict(zip(by_class, own, strict=True)) for own in means)
    overall = {name: MEASURES[name](totals, occurs).value.item() for name in OVERALL}
    margins, mistakes = (support, matrix.sum(axis=0), total), _largest_mistakes(matrix)
    return ModelConfusion(model, matrix, *margins, overall, by_class, macro, weighted, mistakes)


def shares(record: ConfusionRecord, of: ShareOf) -> Shares:
    check_shares(of)
    with np.errstate(invalid="ignore"):
        return Shares(
            of, [m.matrix / m.matrix.sum(axis=_AXES[of], keepdims=True) for m in record.models]
        )


def check_shares(of: object) -> None:
    if of not in tuple(_AXES):
        raise InputError(f"shares must be 'row', 'column' or 'all'; got {of!r}.")


def _largest_mistakes(matrix: NDArray[Any]) -> list[tuple[int, int]]:
    np.fill_diagonal(matrix := matrix.copy(), 0)
    # Only the rows with the largest peaks can hold the largest cells.
    rows = np.sort(np.argsort(-matrix.max(axis=1), kind="stable")[:_MISTAKES_KEPT])
    cells = matrix[rows].ravel()
    largest = np.argsort(-cells, kind="stable")[:_MISTAKES_KEPT].tolist()
    return [(int(rows[at // len(matrix)]), at % len(matrix)) for at in largest if cells[at]]


def _of_one_type(labels: list[Label]) -> list[Label]:
    kinds = set(map(type, labels))
    if str in kinds:
        return [str(label) for label in labels]
    return labels if kinds == {bool} else [int(v) if isinstance(v, bool) else v for v in labels]
