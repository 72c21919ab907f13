"""An account of the rows that were read and not scored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from offby.batch import LABEL, VALUE, Roles
from offby.engine.presence import Presence
from offby.errors import InputError, option
from offby.finding import Finding
from offby.wording import count, label, listed

EXAMPLES = 5


@dataclass(frozen=True)
class LeftOut:
    """The arrays have one value for each model, or are 0."""

    zero_weight: int = 0
    no_actual: int = 0
    no_prediction: int = 0  # rows with an actual value that some model lacks
    lacked: Any = 0
    had_weight: Any = 0.0  # each model's weight and absolute error on those of them that it has
    had_error: Any = 0.0
    examples: list[int] = field(default_factory=list)  # the first few row numbers
    blanks: frozenset[str] = frozenset()  # words that were read as a missing label
    presence: dict[tuple[str, ...], Presence] = field(default_factory=dict)

    @property
    def dropped(self) -> int:
        return self.no_actual + self.no_prediction

    def merged(self, other: LeftOut) -> LeftOut:
        counts = (a + b for a, b in zip(self._counts(), other._counts(), strict=True))
        both = {
            c: own.merged(other.presence[c]) for c, own in self.presence.items() if other.presence
        }
        examples = sorted(self.examples + other.examples)[:EXAMPLES]
        rest: Any = examples, self.blanks | other.blanks, self.presence | other.presence | both
        return LeftOut(*counts, *rest)

    def _counts(self) -> list[Any]:
        return list(vars(self).values())[:6]

    def lacking(self, roles: Roles) -> dict[str, int]:
        lacked = zip(roles.models, self.lacked, strict=True) if self.no_prediction else ()
        return {model: int(rows) for model, rows in lacked if rows}

    def causes(self, roles: Roles, with_weights: bool = False) -> str:
        lacking = sorted(self.lacking(roles).items(), key=lambda own: -own[1])
        # Quotes keep `InputError` from taking `--seed` in a model's name for an option.
        causes = [
            f"{repr(model) if '--' in model else model} lacks {rows:,}" for model, rows in lacking
        ]
        if self.no_actual:
            what = LABEL if roles.has_classes else VALUE
            causes.append(f"{count(self.no_actual, 'has', 'have')} no actual {what}")
        if self.zero_weight and with_weights:
            causes.append(f"{count(self.zero_weight, 'has', 'have')} a weight of 0")
        return listed(causes, 5)

    def lost_groups(self, used: int) -> dict[tuple[str, ...], str]:
        """A sentence for each column with segments or series of which no row is left."""
        sentences = {}
        for columns, own in self.presence.items():
            # Where each row has a value of its own, the rows that were left out say it all.
            if own.lost and own.scored is not None and len(own.scored) < used:
                names = sorted("/".join(map(label, values)) for values in own.lost.values())
                sentences[columns] = (
                    f"No row is left where {'/'.join(columns)} is {listed(names, 5, 'or')}, so the "
                    f"result says nothing about {'that' if len(names) == 1 else 'those'}."
                )
        return sentences


def rows_dropped(
    left: LeftOut, roles: Roles, read: int, more: Sequence[str] = (), **details: Any
) -> list[Finding]:
    """The finding, if any row was dropped. A task may add sentences and numbers of its own."""
    if not (dropped := left.dropped):
        return []
    rows = ", ".join(map(str, left.examples)) + ", ..." * (dropped > len(left.examples))
    opening = (
        f"{dropped:,} of {count(read, 'row')} {'was' if dropped == 1 else 'were'} left out"
        f"{' for every model' * (len(roles.models) > 1)} (row{'s' * (dropped > 1)} {rows}): "
        f"{left.causes(roles)}."
    )
    lost = left.lost_groups(read - dropped - left.zero_weight)
    details = {
        "rows": dropped,
        "no_actual": left.no_actual,
        "lacking": left.lacking(roles),
    } | details
    if lost:
        details["lost"] = [
            dict(zip(columns, values, strict=True))
            for columns in lost
            for values in left.presence[columns].lost.values()
        ]
    return [Finding("rows_dropped", " ".join([opening, *lost.values(), *more]), details)]


def nothing_to_score(left: LeftOut, roles: Roles, read: int, source: str) -> InputError:
    if not read:
        return InputError(f"There are no rows in {source}. Give at least one observation.")
    if left.zero_weight == read:
        return InputError("Every weight is 0. Give at least one row a weight above 0.")
    return InputError(
        f"No row can be scored for every model. Of {count(read, 'row')}, "
        f"{left.causes(roles, with_weights=True)}. Choose models that share rows with --model, "
        f"or compare each pair on its own rows with {option('missing', 'pairwise')}."
    )
