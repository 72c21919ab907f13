"""Each series' naive in-sample error, which MASE and RMSSE divide by."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from offby import advice
from offby.batch import Batch, Floats, Grouping, Integers, ReadingNotes, Roles, Source
from offby.errors import InputError, option
from offby.files.headers import key_text
from offby.inputs.ids import compact_ids, comparable, locate, row_number, run_starts
from offby.inputs.request import Request
from offby.keys.cleaning import clean_key, clean_keys
from offby.keys.codes import runs_of_equal_size
from offby.keys.times import time_order, time_points
from offby.layouts.history.naive import naive_errors, naive_scales, season_of
from offby.layouts.history.reading import Training, read_training
from offby.layouts.history.spacing import Ticks, grid_positions, ticks
from offby.wording import count, listed

Lacking = set[tuple[str, str]]  # why there is no scale, and for which series
_SEASONS = (  # with the hours between two times, and the usual lags
    ("half-hourly", (0.5, 0.5), (48, 336)),
    ("hourly", (1, 1), (24, 168)),
    ("daily", (24, 24), (7, 364, 365)),
    ("weekly", (168, 168), (52,)),
    ("monthly", (672, 744), (12,)),
    ("quarterly", (2136, 2208), (4,)),
)
_PROBLEMS = "is missing or too short", "is flat"


@dataclass(frozen=True)
class History:
    """The scales: one entry for each series or, with cutoffs, for each of its past values."""

    naive_mae: Floats  # by entry, and then NaN for the rows that have none
    naive_rmse: Floats
    series: pl.DataFrame | None  # None for a single series
    times: pl.Series | None  # the distinct times, in order
    places: Integers | None  # of each entry's last value: series * len(times) + time, ascending
    notes: tuple[str, ...]
    # The columns of the scored rows. `time` is None unless it can be compared with `times`.
    cluster: tuple[str, ...]
    cutoff: str | None
    time: str | None

    def filled(self, batches: Iterable[Batch], lacking: Lacking) -> Iterator[Batch]:
        """The batches with `naive_mae` and `naive_rmse`. Series without them join `lacking`."""
        for batch in map(self._fill, batches):
            assert batch.naive_mae is not None
            if not (batch.naive_mae > 0).all():
                masks = np.isnan(batch.naive_mae), batch.naive_mae == 0
                for problem, rows in zip(_PROBLEMS, masks, strict=True):
                    found = _name_series(batch.keys, self.cluster, rows)
                    lacking.update((problem, series) for series in found)
            yield batch

    def sentences(self, lacking: Lacking) -> list[str]:
        """The notes on the history, and on the series that turned out to have no scale."""
        found = ((why, sorted(name for its, name in lacking if its == why)) for why in _PROBLEMS)
        return [
            *self.notes,
            *(
                f"{_name_history(series)} {why}, so MASE and RMSSE are undefined there."
                for why, series in found
                if series
            ),
        ]

    def _fill(self, batch: Batch) -> Batch:
        keys = pl.DataFrame() if batch.keys is None else batch.keys
        entries = series = np.zeros(len(batch.actual), np.int64)
        if self.series is not None:
            # Rows of one series mostly come together, and each run need be looked up just once.
            starts = run_starts(labels := keys[list(self.cluster)])
            found = locate(compact_ids(clean_keys(labels[starts])), self.series)
            found = np.arange(len(starts)) if found is None else found
            entries = series = np.repeat(found.astype(np.int64), np.diff(starts, append=len(keys)))
        if self.cutoff is not None:
            entries = self._find_entries(keys[self.cutoff], series)
        elif self.time is not None:
            self._refuse_overlap(batch, keys[self.time], series)
        mae, rmse = self.naive_mae[entries], self.naive_rmse[entries]
        return replace(batch, naive_mae=mae, naive_rmse=rmse)

    def _times_before(self, times: pl.Series, side: Literal["left", "right"]) -> Ticks:
        """How many of the history's times lie before each of these or, with "right", up to it."""
        assert self.times is not None
        distinct = times.unique()
        ranks = time_order(pl.concat(comparable(self.times, clean_key(distinct))), times.name)
        known, wanted = ranks[: len(self.times)], ranks[len(self.times) :]
        counts = np.searchsorted(known, wanted, side)
        if side == "left":
            counts[wanted < 0] = len(known)  # a row without a time overlaps nothing
            if (counts == len(known)).all():
                return np.full(len(times), len(known))
        return times.replace_strict(distinct, counts, return_dtype=pl.Int64).to_numpy()

    def _refuse_overlap(self, batch: Batch, times: pl.Series, series: Ticks) -> None:
        assert self.times is not None and self.places is not None
        try:
            before = self._times_before(times, "left")
        except InputError:
            return  # times of two kinds, such as dates and step numbers
        ends = self.places % len(self.times)
        if len(late := np.flatnonzero((before <= ends[series]) & (series >= 0))):
            place = batch.where(row_number(batch.rows, int(late[0])), times.name)
            raise InputError(
                f"The history (--train) does not end before {times[int(late[0])]}, the time "
                f"in {place}, so the scored period would set its own scale. "
                "End the history before the forecasts, or give them a column 'cutoff' with the "
                "last time known to each. If the two count time differently, pass "
                f"{option('time', 'none', python=False)}."
            )

    def _find_entries(self, cutoffs: pl.Series, series: Ticks) -> Ticks:
        """The last entry of each row's series at or before its cutoff, or -1."""
        assert self.times is not None and self.places is not None
        first = series * len(self.times)
        last = np.searchsorted(self.places, first + self._times_before(cutoffs, "right")) - 1
        return np.where((series >= 0) & (last >= 0) & (self.places[last] >= first), last, -1)


def load_history(request: Request, roles: Roles) -> History:
    """Read `request.train`. The result pickles, so that workers can fill their own batches."""
    season = season_of(request.season)
    past = read_training(request, roles)
    starts, lengths = past.starts, np.diff(past.starts, append=len(past.values))
    positions, notes = None, list(past.notes)
    places = time = None
    if past.times is not None and past.time_of is not None:
        points = time_points(past.times, past.times.name)
        grid = ticks(points)
        notes += _note_season(points, season)
        ends = past.time_of[starts + lengths - 1]
        if np.diff(grid, 2).any() or (ends - past.time_of[starts] >= lengths).any():
            positions, gapped, irregular = grid_positions(grid[past.time_of], starts)
            notes += _note(past, gapped, "has gaps; pairs with a missing end were left out")
            notes += _note(past, irregular, "is unevenly spaced, so the lag counts its rows")
        first = np.arange(len(starts)) * len(grid)
        places = first + ends if roles.cutoff is None else np.repeat(first, lengths) + past.time_of
        if roles.cutoff is None and roles.time and _count_alike(past.times, roles.time, roles):
            time = roles.time
    if (missing := np.isnan(past.values)).any():
        holed = np.logical_or.reduceat(missing, starts)
        notes += _note(past, holed, "has missing values; pairs with one were left out")

    errors, unknown, unit = naive_errors(past.values, starts, positions, season)
    if roles.cutoff is None:
        sums = np.empty((3, len(starts)))
        sums[0] = np.add.reduceat(errors, starts)
        sums[1] = np.add.reduceat(np.square(errors, out=errors), starts)
        unpaired = np.flatnonzero(unknown)
        sums[2] = lengths - np.diff(np.searchsorted(unpaired, starts), append=len(unpaired))
    else:
        sums = _accumulate([errors, errors**2, ~unknown], lengths)
    mae, rmse = (np.append(scale, np.nan) for scale in naive_scales(sums, unit))
    cluster = () if past.series is None else roles.cluster
    return History(
        mae, rmse, past.series, past.times, places, tuple(notes), cluster, roles.cutoff, time
    )


def _note_season(points: pl.Series, season: int) -> list[str]:
    """Where the dates suggest another lag."""
    if points.dtype not in (pl.Date, pl.Datetime) or len(points) < 3:
        return []
    hours = np.median(np.diff(points.dt.epoch("s").to_numpy())) / 3600
    for name, (least, most), lags in _SEASONS:
        lags = (5,) if name == "daily" and (points.dt.weekday() < 6).all() else lags
        if least <= hours <= most and season not in lags and len(points) > 2 * lags[0]:
            return [
                f"The history is {name}, and MASE's lag is {season}{advice.SEASON.format(lags[0])}."
            ]
    return []


def _count_alike(times: pl.Series, column: str, roles: Roles) -> bool:
    """Under two names, numbers need not count from one start, nor a guessed date mean the same."""
    first = times.head(1).to_physical() if times.dtype == pl.Duration else times.head(1)
    is_date = first.cast(pl.String).cast(pl.Float64, strict=False)[0] is None
    is_guess = Grouping("date", (column,)) in (roles.groupings or ())
    return (is_date and not is_guess) or times.name.casefold() == column.casefold()


def add_history(source: Source, request: Request) -> Source:
    """The source with scales in every batch, and a note on the series that have none."""
    history = load_history(request, source.roles)
    lacking: Lacking = set()

    def notes() -> ReadingNotes:
        sentences, skipped = source.notes()
        return ReadingNotes([*sentences, *history.sentences(lacking)], skipped)

    return replace(source, batches=lambda: history.filled(source.batches(), lacking), notes=notes)


def _accumulate(columns: list[NDArray[np.generic]], lengths: Ticks) -> Floats:
    """Cumulative sums within each series. One sum over all would drown the small series."""
    sums = np.empty((len(columns), len(columns[0])))
    for _, rows in runs_of_equal_size(lengths):
        for total, column in zip(sums, columns, strict=True):
            total[rows] = np.cumsum(column[rows], axis=1)
    return sums


def _name_series(
    keys: pl.DataFrame | None, cluster: tuple[str, ...], rows: NDArray[np.bool_]
) -> list[str]:
    if not rows.any():
        return []
    if keys is None or not cluster:
        return [""]
    chosen = clean_keys(keys[list(cluster)].filter(rows).unique(maintain_order=True))
    text = pl.DataFrame([key_text(column).fill_null("(none)") for column in chosen])
    return ["/".join(row) for row in text.iter_rows()]


def _name_history(series: list[str]) -> str:
    if series == [""]:
        return "The history"
    return f"The history of {count(len(series), 'series', 'series')} ({listed(series, 5)})"


def _note(training: Training, which: NDArray[np.bool_], problem: str) -> list[str]:
    columns = () if training.series is None else tuple(training.series.columns)
    found = _name_series(training.series, columns, which)
    return [f"{_name_history(found)} {problem}."] if found else []
