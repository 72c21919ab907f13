"""Decide from the key columns which dimensions a verdict must be tested across."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from offby.batch import SAME_ACTUAL, Floats, Grouping, Integers
from offby.keys.hashing import BUCKET_BITS, TO_BUCKET, keys_repeat, rows_alike

MIN_INFERRED_CLUSTERS = 5
# Two dimensions cross if over this fraction of the row pairs within the finer differ in the other.
_MIN_CROSSING_FRACTION = 0.5
_MIN_REPLICATION_ODDS = 100  # against every actual value's count being a multiple by chance

BucketCounts = Mapping[tuple[Grouping, ...], Integers]


@dataclass
class Dependence:
    """What holds for the whole table. Each segment is tested across what varies within it."""

    tested: dict[Grouping, int] = field(default_factory=dict)  # with the number of levels
    # Dimensions with too few levels to test across. The verdict is conditional on those levels.
    conditioned: dict[Grouping, int] = field(default_factory=dict)
    replication_count: int = 1  # how often repeated cross-validation scores each row
    order_adds_variance: bool = False  # no other dimension explains the autocorrelation
    crossed_pairs: set[frozenset[Grouping]] = field(default_factory=set)

    @property
    def aggregated(self) -> tuple[Grouping, ...]:
        """The tested dimensions that a pass must sum by. Calendar days follow from the times."""
        return tuple(dimension for dimension in self.tested if dimension.kind != "day")


class LevelSizes(NamedTuple):
    """The levels of one dimension, over all segments."""

    row_counts: Floats
    hashes: Integers  # for a time dimension, ranks
    shift: int | None  # if the levels are hash buckets: the number of bits dropped from each hash


def find_dependence(levels: Mapping[Grouping, LevelSizes], buckets: BucketCounts) -> Dependence:
    """`buckets` has row counts by hash bucket, for pairs of dimensions and for actual values."""
    dependence = Dependence()
    duplicate_counts: dict[Grouping, float] = {}
    for dimension, sizes in levels.items():
        if dimension.kind in ("order", "bucket"):
            continue
        is_hashed = sizes.shift is not None
        if (is_hashed or dimension.kind == "entity") and not _has_duplicates(sizes):
            continue
        bucket_count = 2 ** (63 - sizes.shift) if sizes.shift else None
        duplicate_counts[dimension] = rows_alike(sizes.row_counts, bucket_count)
        level_count = len(sizes.row_counts)
        if dimension.kind == "entity" and not is_hashed:
            level_count -= int((sizes.hashes & 1).sum())  # each row with no value is its own level
        if level_count >= _get_min_level_count(dimension):
            dependence.tested[dimension] = level_count
        elif level_count > 1 or dimension.kind in ("cluster", "time", "date"):
            dependence.conditioned[dimension] = level_count

    fits = next((key for key in dependence.tested if key.kind in ("repeat", "fold")), None)
    if fits is not None:
        has_row_id = any(key.kind == "entity" and key not in duplicate_counts for key in levels)
        dependence.replication_count = _count_replications(
            fits, dependence.tested[fits], buckets, has_row_id
        )
    dependence.crossed_pairs = _find_crossed_pairs(dependence, duplicate_counts, buckets)
    return dependence


def _get_min_level_count(dimension: Grouping) -> int:
    if dimension.kind in ("cluster", "entity") and not dimension.is_named:
        return MIN_INFERRED_CLUSTERS
    return 2


def _has_duplicates(sizes: LevelSizes) -> bool:
    """Uses hash buckets even for exact levels, to agree with the check of unconfirmed ids."""
    if sizes.shift is not None:
        return keys_repeat(sizes.row_counts, 2 ** (63 - sizes.shift))
    bucket_counts = np.bincount(sizes.hashes >> TO_BUCKET, sizes.row_counts)
    return bool(sizes.row_counts.max() > 1) and keys_repeat(bucket_counts, 2**BUCKET_BITS)


def _find_crossed_pairs(
    dependence: Dependence, duplicate_counts: Mapping[Grouping, float], buckets: BucketCounts
) -> set[frozenset[Grouping]]:
    crossed_pairs = set()
    for pair, counts in buckets.items():
        if len(pair) != 2 or not all(dimension in dependence.tested for dimension in pair):
            continue
        within_finer = min(duplicate_counts[dimension] for dimension in pair)
        within_both = rows_alike(counts, 2**BUCKET_BITS)
        if within_finer > 0 and 1 - within_both / within_finer > _MIN_CROSSING_FRACTION:
            crossed_pairs.add(frozenset(pair))
    # Whatever crosses the times also crosses their calendar days.
    for days in (dimension for dimension in dependence.tested if dimension.kind == "day"):
        for first, second in map(tuple, list(crossed_pairs)):
            if first.columns == days.columns:
                crossed_pairs.add(frozenset((days, second)))
            elif second.columns == days.columns:
                crossed_pairs.add(frozenset((days, first)))
    return crossed_pairs


def _count_replications(
    fits: Grouping, level_count: int, buckets: BucketCounts, has_row_id: bool
) -> int:
    """Estimate how often the repeats or folds score each row, from duplicated actual values."""
    counts = buckets[SAME_ACTUAL,]
    row_count = counts.sum()
    is_repeat = fits.kind == "repeat"
    if is_repeat and level_count**2 > row_count:
        return 1  # more likely a counter, such as the step of a simulation
    divisor = int(np.gcd.reduce(counts))
    distinct_count = min(int(np.count_nonzero(counts)), 20)
    divides_levels = level_count % divisor == 0 and (divisor < level_count or is_repeat)
    if divides_levels and divisor ** (distinct_count - 1) > _MIN_REPLICATION_ODDS:
        return divisor
    # Coincidental ties occur within a fit as often as between fits. Replicated rows never do.
    duplicate_count = rows_alike(counts, len(counts))
    within_fits = max(rows_alike(buckets[SAME_ACTUAL, fits], len(counts)), 0.01)
    is_between_fits = duplicate_count > 2 * level_count * within_fits
    is_replicated = is_between_fits and duplicate_count * row_count > 10 * level_count
    if is_replicated or (is_repeat and not has_row_id):
        return int(np.clip(round(1 + duplicate_count), 1, level_count))
    return 1
