"""One numbering of the segments, found in a first pass and shared by the later ones."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from offby.batch import Integers
from offby.engine.accumulator import Accumulator
from offby.engine.rows import Rows
from offby.errors import InputError
from offby.keys.codes import unite_labels

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class SegmentIndex(Accumulator):
    labels: pl.DataFrame

    @classmethod
    def from_rows(cls, rows: Rows, before: SegmentIndex | None) -> SegmentIndex:
        return cls(rows.coded(rows.roles.by)[1])

    def merged(self, other: SegmentIndex) -> SegmentIndex:
        return SegmentIndex(unite_labels([self.labels, other.labels])[0])

    def __len__(self) -> int:
        return len(self.labels)

    def places_of(self, labels: pl.DataFrame) -> Integers:
        united, (known, wanted) = unite_labels([self.labels, labels])
        if len(united) > len(self):
            raise InputError("The rows have changed between two passes. Compare them again.")
        return np.argsort(known)[wanted]

    def of_rows(self, rows: Rows) -> Integers:
        codes, labels = rows.coded(rows.roles.by)
        return self.places_of(labels)[codes.of_row]
