"""Screen predictions of class labels by counting their pairs with the actual ones."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from offby.batch import LABEL, DeclaredClasses
from offby.engine.accumulator import Accumulator
from offby.engine.labels.coding import Coded, TooManyValues, code_labels
from offby.engine.labels.pairs import OutOfRange, count_pairs
from offby.engine.labels.reading import TOO_MANY, LabelReader
from offby.engine.left_out import LeftOut
from offby.engine.rows import Rows
from offby.engine.screen import Gaps, Screen
from offby.errors import InputError
from offby.keys.labels import MAX_CLASSES, Label, as_label


class Counted(NamedTuple):
    """What `LabelScreen` leaves in `Rows.found`."""

    pairs: list[NDArray[Any]]  # for each model: its rows or weight by actual and predicted code
    labels: list[dict[int, Any]]  # of the codes that occur: the actual ones, then each model's
    declared: list[Label]


@dataclass(frozen=True)
class LabelScreen(Screen):
    listed: tuple[Any, ...] | None  # the user's list; any other label is refused
    classes: DeclaredClasses

    def examine(self, rows: Rows) -> tuple[Rows, Gaps | None]:
        try:
            columns, pairs = self._count(rows, guess=True)
        except OutOfRange:
            columns, pairs = self._count(rows, guess=False)
        margins = [pairs[0].any(axis=1), *(pair.any(axis=0) for pair in pairs)]
        found = [
            {at: column.values[at] for at in np.flatnonzero(margin).tolist()}
            for column, margin in zip(columns, margins, strict=True)
        ]
        reader = LabelReader(self.listed, self.classes, (v for own in found for v in own.values()))
        labels = [{at: reader.label(value) for at, value in own.items()} for own in found]
        for at, (column, own) in enumerate(zip(columns, labels, strict=True)):
            _refuse_bad_labels(rows, at, column, own, reader)
        missing = [[place for place, label in own.items() if label is None] for own in labels]
        if not any(missing):
            rows.found = Counted(pairs, labels, list(reader.declared))
            return rows, None
        gaps = list(zip(columns, missing, strict=True))
        no_actual, *lacking = (column.rows_with(places) for column, places in gaps)
        words = (as_label(column.values[at]) for column, places in gaps for at in places)
        remarks = LeftOut(blanks=frozenset(word for word in words if isinstance(word, str)))
        rows = replace(rows, y=columns[0], outputs=[{LABEL: own} for own in columns[1:]])
        return rows, Gaps(no_actual, lacking, remarks)

    def _count(self, rows: Rows, guess: bool) -> tuple[list[Coded], list[NDArray[Any]]]:
        given = enumerate([rows.y, *rows.predicted])
        columns = [self.code(rows, at, values, guess) for at, values in given]
        return columns, [count_pairs(columns[0], own, rows.w) for own in columns[1:]]

    def code(self, rows: Rows, column: int, values: Any, guess: bool = False) -> Coded:
        """Column 0 is the actual labels, and then come the models."""
        name, kept = (rows.roles.actual, *rows.roles.models)[column], rows.batch.coded
        try:
            if rows.kept is not None:
                return code_labels(values, guess)
            coded: Coded = kept.get(column) or code_labels(values, guess)
            if not (guess and isinstance(coded.values, range)):
                kept[column] = coded
            return coded
        except TypeError:  # a value that cannot be hashed
            raise InputError(
                f"{name!r} holds lists or other collections. Give one label per row."
            ) from None
        except TooManyValues:
            # Continuous values end up here, and the first rows will name one.
            first = values[:MAX_CLASSES]
            reader = LabelReader(self.listed, self.classes, first)
            for at, value in enumerate(first):
                if problem := reader.problem(reader.label(value)):
                    raise InputError(f"{rows.locate(at, column)} {problem}") from None
            raise InputError(f"{name!r} has {TOO_MANY}") from None


def _refuse_bad_labels(
    rows: Rows, at: int, column: Coded, labels: dict[int, Label | None], reader: LabelReader
) -> None:
    if bad := [place for place, label in labels.items() if reader.problem(label)]:
        row = int(column.rows_with(bad).argmax())
        problem = reader.problem(labels[int(column.codes[row]) - column.low])
        raise InputError(f"{rows.locate(row, at)} {problem}")


@dataclass(frozen=True)
class ActualLabelScreen(LabelScreen):
    """Beside chances, where only the actual labels are to be found. It drops no row."""

    def examine(self, rows: Rows) -> tuple[Rows, Gaps | None]:
        column = self.code(rows, 0, rows.y)
        places: Any = range(len(column.values))
        if len(places) > 2:  # of two, each is the least or the greatest, and occurs
            places = np.flatnonzero(np.bincount(column.codes.astype(np.intp) - column.low)).tolist()
        reader = LabelReader(self.listed, self.classes, (column.values[at] for at in places))
        labels = {at: reader.label(column.values[at]) for at in places}
        _refuse_bad_labels(rows, 0, column, labels, reader)
        rows.found = {
            label: column.values[index] for index, label in labels.items() if label is not None
        }
        return rows, None


@dataclass(frozen=True)
class ActualLabels(Accumulator):
    labels: dict[Label, Any]  # each with a raw value that stands for it

    @classmethod
    def from_rows(cls, rows: Rows, before: "ActualLabels | None") -> "ActualLabels":
        return cls(rows.found)

    def merged(self, other: "ActualLabels") -> "ActualLabels":
        if len(labels := self.labels | other.labels) > MAX_CLASSES:
            raise InputError(f"There are {TOO_MANY}")
        return ActualLabels(labels)
