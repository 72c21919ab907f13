"""Find the dates or periods of a table, where the user named none."""

from __future__ import annotations

import re

import polars as pl

from offby.batch import Grouping
from offby.keys import names
from offby.keys.cleaning import TEXT_TYPES, first_values
from offby.keys.dates import CLOCK, READINGS, date_tokens, day_number, is_date_with_year
from offby.keys.names import named_like
from offby.keys.times import may_be_time
from offby.schema.sample import MIN_SAMPLE_ROWS, is_label

_TARGET_DATE = r"(.+_)?(target|valid|delivery|predicted|effective|for)(_.+)?"
_ORIGIN_DATE = (
    r"(.+_)?(cutoff|origin|forecast|fcst|prediction|issued?|init|made|reference|ref|as_?of|snapshot"
    r"|vintage)(_.+)?"
)
_STAMP = (
    r"(.+_)?(run|created?|updated?|modified|load(ed)?|scored|train(ed|ing)?"
    r"|(export|extract|ingest)(ed)?)(_.+)?"
)
_BIRTH_DATE = r".*(birth|born).*|dob"
_COUNTER = r"t|period|time_?(idx|index|step)|(year|yr)_?(month|mon|week|wk|quarter|qtr)|yyyy(mm|ww)"
_CALENDAR = ("year", "quarter|qtr", "month", "week|wk", "day")  # coarsest first
_NUMBERED = r"(_?(id|no|nr|num|number|idx|index|key|block_num|of_year))"
_MOST_DATES = 3  # each takes a pass over the rows


def guess_time(
    sample: pl.DataFrame, free: list[str], for_history: bool
) -> tuple[str | None, list[Grouping]]:
    """The column for the role of time, and the groupings of the times that had to be guessed."""
    customary = named_like(names.TIME_NAMES, free)[:1]
    dates = [name for name in free if name not in customary and is_date_column(sample[name])]
    dates = [name for name in dates if not names.fits(_BIRTH_DATE, name)]
    targets = [name for name in dates if names.fits(_TARGET_DATE, name)]
    events = [name for name in dates if not names.fits(f"{_ORIGIN_DATE}|{_STAMP}", name)]
    if candidates := list(dict.fromkeys(targets + customary + events)):
        # A date of export or of a price list has few values, and hides no date that has many.
        sizes = {name: min(sample[name].n_unique(), 5) for name in candidates}
        varied = [name for name in candidates if sizes[name] == max(sizes.values())]
        best = next(
            filter(
                None, ([n for n in tier if n in varied] for tier in (targets, customary, varied))
            )
        )
        time = _choose_latest(sample, best)
        is_whole = sample.height < MIN_SAMPLE_ROWS
        others = [n for n in customary + candidates if n != time and (sizes[n] > 1 or not is_whole)]
        return time, [
            Grouping("time" if time in customary else "date", (time,)),
            *(Grouping("period", (name,)) for name in [*dict.fromkeys(others)][: _MOST_DATES - 1]),
        ]
    counted = named_like(
        names.PERIOD_NAMES, [name for name in free if sample[name].dtype.is_numeric()]
    )
    if for_history and len(counted) == 1:
        return counted[0], []  # so that a history that reaches into these rows is noticed
    if origins := [name for name in dates if not names.fits(_STAMP, name)]:
        return None, [Grouping("date", (_choose_latest(sample, origins),))]
    periods = _guess_periods(sample, free) or ([_choose_latest(sample, dates)] if dates else [])
    return None, [Grouping("period", tuple(periods))] if periods else []


def find_origin(sample: pl.DataFrame, columns: list[str]) -> str | None:
    """The column of the times at which the forecasts were made."""
    named = (
        name for name in columns if names.fits(_ORIGIN_DATE, name) and is_date_column(sample[name])
    )
    return next(iter(named_like(["cutoff", "origin"], columns) or named), None)


def _guess_periods(sample: pl.DataFrame, free: list[str]) -> list[str]:
    """One column that counts periods, or the parts of a calendar, such as a year and a week."""

    def first_named(form: str) -> list[str]:
        named = [name for name in free if names.fits(form, name) and name != "T"]
        return [n for n in named if is_label(sample[n]) and may_be_time(sample[n])][:1]

    if counter := first_named(f"({_COUNTER}){_NUMBERED}?|(date|time){_NUMBERED}"):
        return counter
    forms = (f"((fiscal|iso|calendar)_)?({part}){_NUMBERED}?" for part in _CALENDAR)
    return [name for form in forms for name in first_named(form)]


def is_date_column(values: pl.Series) -> bool:
    """Dates on nearly every row. A column of cancellations says nothing about the others."""
    if not len(values) or values.null_count() > len(values) / 10:
        return False
    if values.dtype in (pl.Date, pl.Datetime):
        return True
    if values.dtype.is_numeric():
        first = first_values(values, 20).to_list()
        if not all(19_000_101 <= value < 21_000_000 and value % 1 == 0 for value in first):
            return False
        texts = [str(int(value)) for value in first]
    elif values.dtype in TEXT_TYPES:
        texts = first_values(values, 20).to_list()
    else:
        return False
    return sum(map(is_date_with_year, texts)) >= 0.85 * len(texts)


def _choose_latest(sample: pl.DataFrame, dates: list[str]) -> str:
    """A prediction is made before the date that it is for. A constant date orders nothing."""
    if len(dates := [name for name in dates if sample[name].n_unique() > 1] or dates) == 1:
        return dates[0]

    def mean_day(name: str) -> float:
        texts = [str(value).lower() for value in sample[name].drop_nulls().head(50)]
        tokens = [date_tokens(re.sub(rf"{CLOCK}|\.0$", "", text)) for text in texts]
        readings = [[day_number(date, order) or 0 for date in tokens] for order in READINGS]
        return sum(min(readings, key=lambda days: days.count(0))) / len(texts)

    return max(dates, key=mean_day)
