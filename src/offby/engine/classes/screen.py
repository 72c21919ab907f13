"""Screen labels and chances once the classes are known, and number the classes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from offby.batch import LABEL, VALUE, Floats, Integers, Numbers, stack_outputs
from offby.blocks import BLOCK, NUMPY_ROWS, STRIPE
from offby.engine.bad_cells import Mask
from offby.engine.classes.settling import Classes
from offby.engine.labels.reading import LabelReader
from offby.engine.labels.screen import LabelScreen
from offby.engine.left_out import LeftOut
from offby.engine.rows import OnDemand, Rows
from offby.engine.screen import Gaps, Screen
from offby.engine.sums.lanes import as_floats
from offby.errors import InputError
from offby.keys.labels import as_label
from offby.metrics.classifiers import MIN_PROBABILITY
from offby.threads import in_parallel, spans
from offby.wording import listed

CHANCES = "chances"  # the output with a column for each class
_MISSING, _UNKNOWN = -1, -2
_ROUNDED, _MOST_ROUNDED = 0.005, 0.05  # how far a sum may be from 1: for each class, and in all


@dataclass(frozen=True)
class ClassScreen(Screen):
    """Leaves each row's place among the classes as its actual value, and these outputs:

    LABEL is the predicted class's place. VALUE is that too for a model of labels, the chance of the
    positive one of two classes, or else that of the actual class. Chances also give "log_loss" and
    "brier", and CHANCES where there is a column for each class.
    """

    classes: Classes
    are_chances: bool = True  # or any scores, which need only put the rows in order

    def examine(self, rows: Rows) -> tuple[Rows, Gaps | None]:
        blanks: set[str] = set()
        y, least = self._places(rows, 0, rows.y, blanks)
        given, lacking, leasts = [], [], [least]
        for model, outputs in enumerate(self.classes.outputs):
            if rows.roles.kind == "label":
                values, least = self._places(rows, model + 1, rows.predicted[model], blanks)
                lacks = values == _MISSING if least < 0 else None
                leasts.append(least)
            else:
                own = rows.outputs[model]
                values = own[outputs[0]] if len(outputs) == 1 else stack_outputs(own, outputs)
                lacks = self._check_chances(rows, model, values)
            given.append(values)
            lacking.append(lacks)
        masks = [y == _MISSING if leasts[0] < 0 else None, *lacking]
        if any(mask is not None and mask.any() for mask in masks):
            no_actual, *gaps = (np.zeros(len(rows), bool) if m is None else m for m in masks)
            return rows, Gaps(no_actual, gaps, LeftOut(blanks=frozenset(blanks)))
        if _UNKNOWN in leasts:
            self._refuse_unknown(rows, column := leasts.index(_UNKNOWN), [y, *given][column])
        named = [self._outputs(rows, y, *own) for own in enumerate(given)]
        return replace(rows, y=y, outputs=named), None

    def _places(
        self, rows: Rows, column: int, values: Any, blanks: set[str]
    ) -> tuple[Integers, int]:
        """Each row's place among the classes, and the least of these."""
        classes = self.classes
        coded = LabelScreen(classes.options.labels, classes.declared).code(rows, column, values)
        reader = LabelReader(
            classes.options.labels, classes.declared, (*classes.labels, *coded.values)
        )
        places = {label: at for at, label in enumerate(classes.labels)} | {None: _MISSING}
        table = np.array([places.get(reader.label(v), _UNKNOWN) for v in coded.values], np.int16)
        if np.array_equal(table, coded.low + np.arange(len(table))) and coded.low >= 0:
            return coded.codes, 0
        found = np.empty(len(coded), np.int16)

        def fill(some: slice) -> int:
            table.take(np.subtract(coded.codes[some], coded.low, dtype=np.intp), out=found[some])
            return int(found[some].min())

        least = min(in_parallel(fill, spans(len(coded), NUMPY_ROWS)))
        words = (as_label(coded.values[at]) for at in np.flatnonzero(table == _MISSING).tolist())
        blanks.update(word for word in words if isinstance(word, str))
        return found, least

    def _refuse_unknown(self, rows: Rows, column: int, places: Integers) -> None:
        row = int((places == _UNKNOWN).argmax())
        value = [rows.y, *rows.predicted][column][row] if column else rows.y[row]
        known = listed([repr(label) for label in self.classes.labels], 6)
        raise InputError(
            f"{rows.locate(row, column)} is {as_label(value)!r}, which is not among the classes "
            f"({known}). Correct it, or give each model a column of chances for it."
        )

    def _check_chances(self, rows: Rows, model: int, values: Numbers) -> Mask | None:
        """Refuse what is no chance, and give the rows that lack one, if there are any."""
        low, high = (0, 1) if self.are_chances else (-np.finfo(float).max, np.finfo(float).max)
        by_row = values.reshape(len(values), -1)
        slack = min(_ROUNDED * by_row.shape[1], _MOST_ROUNDED) + 1e-9
        must_add_up = self.are_chances and values.ndim == 2

        def is_sound(some: slice) -> bool:
            own = by_row[some]
            if not (float(own.min()) >= low and float(own.max()) <= high):
                return False
            return not must_add_up or np.abs(row_sums(own) - 1).max() <= slack

        if all(in_parallel(is_sound, spans(len(values), STRIPE // by_row.shape[1] + 1))):
            return None
        by_row = as_floats(by_row)
        if (bad := (by_row < low) | (by_row > high)).any():
            row, place = np.unravel_index(bad.argmax(), bad.shape)
            value = by_row[row, place]
            advice = "Divide percentages by 100; for scores that only rank the rows, use AUC alone"
            problem = f"A chance lies from 0 to 1. {advice}" if self.are_chances else "Correct it"
            raise InputError(f"{rows.locate(int(row), model + 1)} is {value:g}. {problem}.")
        sums = row_sums(by_row)
        if must_add_up and (uneven := np.abs(sums - 1) > slack).any():
            row = uneven.argmax()
            raise InputError(
                f"The chances in {rows.locate(int(row), model + 1)} add up to {sums[row]:.4g}, and "
                "not to 1. Give a column for every class, and one class for each row: several "
                "labels at once are not scored."
            )
        return np.asarray(np.isnan(by_row).any(axis=1))

    def _outputs(self, rows: Rows, y: Integers, model: int, values: Numbers) -> dict[str, Any]:
        if rows.roles.kind == "label":
            return {LABEL: values, VALUE: values}
        labels, threshold = self.classes.labels, self.classes.options.threshold
        tie_order = self.classes.sorted_indices
        if self.classes.is_of_other[model]:
            values = 1 - as_floats(values)

        def of_actual(some: Any) -> Floats:
            if values.ndim == 2:
                return as_floats(np.take_along_axis(values[some], y[some, None], 1)[:, 0])
            return chance_of_outcome(y[some], values[some])

        def log_loss(some: Any) -> Floats:
            logs = of_actual(some)
            np.maximum(logs, MIN_PROBABILITY, out=logs)
            return np.negative(np.log(logs, out=logs), out=logs)

        def brier(some: Any) -> Floats:
            if len(labels) == 2:
                errors: Floats = np.subtract(y[some], positive[some], dtype=np.float64)
                return np.square(errors, out=errors)
            errors = np.array(values[some], np.float64)
            errors[np.arange(len(errors)), y[some]] -= 1
            return row_sums(np.square(errors, out=errors))

        outputs: dict[str, Any] = {"log_loss": OnDemand(log_loss), "brier": OnDemand(brier)}
        if values.ndim == 2:
            outputs[CHANCES] = values
            outputs[LABEL] = OnDemand(lambda some: _find_likeliest_class(values[some], tie_order))
        if len(labels) > 2:
            return outputs | {VALUE: np.concatenate(in_parallel(of_actual, spans(len(y), BLOCK)))}
        positive = values if values.ndim == 1 else values[:, 1]
        if threshold is not None:
            outputs[LABEL] = OnDemand(lambda some: (positive[some] >= threshold).view(np.uint8))
        elif values.ndim == 1:
            is_positive = np.greater_equal if tie_order[0] == 1 else np.greater
            outputs[LABEL] = OnDemand(lambda some: is_positive(positive[some], 0.5).view(np.uint8))
        return outputs | {VALUE: positive}


def _find_likeliest_class(probabilities: Numbers, tie_order: list[int]) -> Integers:
    """Return each row's column of highest probability; of tied ones, the first in `tie_order`."""
    if tie_order == sorted(tie_order):
        return np.asarray(probabilities.argmax(axis=1))
    return np.asarray(np.take(tie_order, probabilities.take(tie_order, axis=1).argmax(axis=1)))


def chance_of_outcome(y: Numbers, p: Numbers) -> Floats:
    """From outcomes of 0 and 1, and the chances of 1."""
    chances: Floats = (y == 0).astype(np.float64)
    chances -= p
    return np.abs(chances, out=chances)


def class_against_rest(model: int, place: int, rows: Rows) -> tuple[Numbers, Numbers]:
    """For screened rows: 1 where this is the actual class, and the model's scores for it."""
    outputs = rows.outputs[model]
    scores = outputs[CHANCES][:, place] if CHANCES in outputs else outputs[VALUE]
    return (rows.y == place).view(np.uint8), scores


def row_sums(values: Numbers) -> Floats:
    """Faster than `sum` where rows are short."""
    sums: Floats = np.einsum("ij->i", values, dtype=np.float64)
    return sums
