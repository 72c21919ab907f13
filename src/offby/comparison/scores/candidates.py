"""Find, on a sample of rows, the unused text columns whose values are clusters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from offby.batch import MIN_CANDIDATE_LEVELS, Floats, Grouping, Integers
from offby.engine.accumulator import Accumulator
from offby.engine.rows import Rows
from offby.inference.estimates import Clusters
from offby.inference.pooling import run_f_test
from offby.keys.codes import encode_integers, encode_keys
from offby.keys.hashing import hash_keys
from offby.metrics.terms import Term

_DETECTION_ALPHA = 0.001  # for each loss
_MAX_MODEL_COUNT = 8
_MIN_SAMPLE_SIZE = 30_000
_MAX_SAMPLE_SIZE = 120_000
_SAMPLE_FRACTION = 1 / 32  # between those two sizes
_PERIOD = 65_521  # of the sampling keys. It is prime, so that it aligns with no cycle in the rows.


class _Chunk(NamedTuple):
    """Sampled rows, on the last axis."""

    sampling_keys: Floats
    weights: Floats
    losses: Floats  # [term, model, row]
    hashes: Integers  # [candidate, row]


@dataclass(frozen=True)
class CandidateSample(Accumulator):
    """A random sample by row index, so it does not depend on the sizes of the batches."""

    candidates: Sequence[Grouping]
    chunks: list[_Chunk]
    row_count: int

    @classmethod
    def from_rows(
        cls,
        candidates: Sequence[Grouping],
        terms: Sequence[Term],
        expected_rows: int | None,
        rows: Rows,
        before: CandidateSample | None,
    ) -> CandidateSample:
        keys = _get_sampling_keys()
        row_count = max(rows.before + len(rows), expected_rows or 0)
        offsets = np.flatnonzero(keys < _compute_sampling_rate(row_count))
        starts = np.arange(-(rows.before % _PERIOD), len(rows), _PERIOD)
        indices = (starts[:, None] + offsets).ravel()
        indices = indices[(indices >= 0) & (indices < len(rows))]
        model_count = len(rows.outputs)
        models = range(0, model_count, -(-model_count // _MAX_MODEL_COUNT))
        weights = rows.weights(indices)
        chunk = _Chunk(
            keys[(rows.before + indices) % _PERIOD],
            np.ones(len(indices)) if weights is None else weights,
            np.array([[rows.losses(term, model, indices) for model in models] for term in terms]),
            np.array([_hash_values(rows, key, indices) for key in candidates]),
        )
        return cls(candidates, [chunk], len(rows))

    def merged(self, other: CandidateSample) -> CandidateSample:
        chunks = self.chunks + other.chunks
        both = CandidateSample(self.candidates, chunks, self.row_count + other.row_count)
        sample_size = sum(len(chunk.weights) for chunk in chunks)
        return both.compacted() if sample_size > 2 * _MAX_SAMPLE_SIZE else both

    def compacted(self) -> CandidateSample:
        if len(self.chunks) == 1:
            return self
        fields = [np.concatenate(field, axis=-1) for field in zip(*self.chunks, strict=True)]
        indices = np.flatnonzero(fields[0] < _compute_sampling_rate(self.row_count))
        chunk = _Chunk._make(field.take(indices, axis=-1) for field in fields)
        return CandidateSample(self.candidates, [chunk], self.row_count)

    @cached_property
    def rejected(self) -> list[Grouping]:
        """The candidates between whose values the loss differences do not differ."""
        (sample,) = self.compacted().chunks
        pairs = zip(self.candidates, sample.hashes, strict=True)
        return [candidate for candidate, hashes in pairs if not _is_cluster(hashes, sample)]


@np.errstate(all="ignore")
def _is_cluster(hashes: Integers, sample: _Chunk) -> bool:
    indices = np.flatnonzero((hashes & 1) == 0)  # the rows that have a value
    row_count = len(indices)
    if row_count < 2 * MIN_CANDIDATE_LEVELS:
        return False
    codes = encode_integers(hashes[indices]).of_row
    if np.count_nonzero(np.bincount(codes) > 1) < MIN_CANDIDATE_LEVELS:
        return False

    fractions = sample.weights[indices] / sample.weights[indices].sum()
    weight_fractions, squares = _sum_by_code(codes, np.array([fractions, fractions**2]))
    clusters = Clusters(np.array([len(squares)]), weight_fractions, squares / squares.sum())
    contrasts = _create_contrasts(sample.losses.shape[1])
    for losses in sample.losses:
        values = losses.take(indices, axis=1)
        if len(values) > 1:
            values = values[1:] - values[0]  # the products of similar models' losses would cancel
        values -= (values @ fractions)[:, None]
        values *= fractions
        square_sums = ((contrasts @ (values @ values.T)) * contrasts).sum(axis=1, keepdims=True)
        row_variance = square_sums * row_count / (row_count - 1)
        influence = contrasts @ _sum_by_code(codes, values)
        p_values = run_f_test(influence, clusters, row_variance, np.array([row_count]))
        if (p_values < _DETECTION_ALPHA / len(contrasts)).any():
            return True
    return False


def _create_contrasts(model_count: int) -> Floats:
    """Return each pair's difference as coefficients of the differences from the first model."""
    if model_count == 1:
        return np.ones((1, 1))
    identity = np.eye(model_count)[:, 1:]
    return np.array([identity[a] - identity[b] for a, b in combinations(range(model_count), 2)])


def _hash_values(rows: Rows, candidate: Grouping, indices: Integers) -> Integers:
    from offby.keys.cleaning import take_rows

    assert rows.batch.keys is not None
    values = take_rows(rows.batch.keys, candidate.columns, rows.in_batch(indices))
    if not len(indices):
        return hash_keys(values)
    codes = encode_keys(values)  # so that each distinct value is cleaned once
    return hash_keys(values[codes.example])[codes.of_row]


def _sum_by_code(codes: Integers, values: Floats) -> Floats:
    return np.array([np.bincount(codes, row) for row in values], np.float64)


def _compute_sampling_rate(row_count: int) -> float:
    rate = min(_SAMPLE_FRACTION, _MAX_SAMPLE_SIZE / row_count)
    return max(rate, _MIN_SAMPLE_SIZE / row_count)


@cache
def _get_sampling_keys() -> Floats:
    return np.random.default_rng(0).permutation(_PERIOD) / _PERIOD
