"""Which segments or series have a row that is scored, and which have one that was left out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from offby.engine.moments.cells import MOST_UNITS, seems_many
from offby.engine.rows import Rows
from offby.keys.hashing import Hashes, hash_keys


@dataclass(frozen=True)
class Presence:
    scored: Hashes | None  # None where there are too many to follow, or no need
    lost: dict[int, tuple[Any, ...]]  # the labels of the others, by hash

    def merged(self, other: "Presence") -> "Presence":
        if self.scored is None or other.scored is None:
            return _NOT_FOLLOWED
        return _presence(np.union1d(self.scored, other.scored), self.lost | other.lost)


_NOT_FOLLOWED = Presence(None, {})


def presence_of(rows: Rows, columns: tuple[str, ...], whole: bool) -> Presence:
    """`whole` says that these are all rows of the input, so that nothing can be lost."""
    from offby.keys.cleaning import clean_keys

    if whole or seems_many(rows, columns):
        return _NOT_FOLLOWED
    scored = hash_keys(rows.coded(columns)[1]) if len(rows) else np.empty(0, np.int64)
    if rows.incomplete is None or rows.batch.keys is None:
        return _presence(scored, {})
    labels = clean_keys(rows.batch.keys[list(columns)][rows.incomplete].unique(maintain_order=True))
    if labels.height > MOST_UNITS:
        return _NOT_FOLLOWED
    return _presence(scored, dict(zip(hash_keys(labels).tolist(), labels.rows(), strict=True)))


def _presence(scored: Hashes, left_out: dict[int, tuple[Any, ...]]) -> Presence:
    hashes = np.fromiter(left_out, np.int64)
    lost = {key: left_out[key] for key in hashes[~np.isin(hashes, scored)].tolist()}
    return Presence(scored, lost) if len(scored) + len(lost) <= MOST_UNITS else _NOT_FOLLOWED
