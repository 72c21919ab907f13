"""Labels such as Total or MAE: what each claims of its row, and where a column holds them."""

from __future__ import annotations

import re
from enum import Enum
from functools import lru_cache

import numpy as np
import polars as pl

from offby.keys.cleaning import TEXT_TYPES, few_texts
from offby.keys.codes import Codes, encode_text
from offby.threads import in_parallel
from offby.wording import shared_start


class Claim(Enum):
    """Each value is the pattern of the labels. The first that fits applies."""

    NONE = ""  # the row has no label
    SUBTOTAL = r"(?:.*[ _-])?sub[ _]?-?totals?(?:[ :(_].*)?"
    TOTAL = (
        r"(?:grand[ _-]?)?(?:totals?|totale|totaal|gesamt(?:summe|ergebnis)?|合计|总计|合計|итого)"
        r"|total g[ée]n[ée]ral|.* total"
    )
    SUM = r"summe|sum"
    ALL = r"all|overall|aggregated"
    # As often a name, such as Total Wine or All Saints.
    PART = (
        r"(?:(?:grand[ _-]?)?total[se]?|totaal|gesamt(?:summe|ergebnis)?|summe|sum|all)[ :(_-].*"
        r"|.*[_-]total"
    )
    MEAN = r"(?:average|avg\.?|mean|overall)(?:[ :(].*)?"
    COUNT = "count"
    MIN = "min(?:imum)?"
    MAX = "max(?:imum)?"
    MEDIAN = "median"
    DEVIATION = r"std?\.? ?(?:dev)?"
    MAE = "mae"
    MSE = "mse"
    RMSE = "rmse"
    MAPE = "mape"
    SMAPE = "smape"
    WAPE = "wm?ape"
    R2 = r"r\^?[2²]|r.squared"


SUMS = (Claim.SUBTOTAL, Claim.TOTAL, Claim.SUM, Claim.ALL, Claim.PART)
_DRESSED = r"(?i)^[\s_*<\[(]*(?:{})[\s_*>\]):]*$"  # as in __total, **Total** and (All)
_ANY = _DRESSED.format("|".join(claim.value for claim in Claim if claim.value)) + r"|^\s*$"
_LONG, _LOOKED_AT = 10_000, 1000


@lru_cache(maxsize=4096)
def claim_of(label: str) -> Claim | None:
    if not re.match(_ANY, label):
        return None
    return next(claim for claim in Claim if re.match(_DRESSED.format(claim.value), label))


def as_labels(cells: pl.Series) -> pl.Series:
    """The text that a label is compared with. It is empty for an empty cell."""
    return cells.cast(pl.String).str.strip_chars().fill_null("")


def count_claims(cells: pl.Series, codes: Codes | None = None) -> dict[str, int]:
    """How many cells have each label that claims something."""
    found = {"": cells.null_count()} if cells.has_nulls() else {}
    if cells.dtype not in TEXT_TYPES:
        return found
    text = _candidates(cells, codes) if len(cells) > _LONG else cells.cast(pl.String)
    if (few := few_texts(text)) and not any(claim_of(own.strip()) for own in few):
        return found
    if len(labels := text.filter(text.str.contains(_ANY)).unique()):
        if len(labels) == 1:  # many times faster
            counts = [(labels[0], int((cells == labels[0]).sum()))]
        else:
            counts = cells.filter(cells.is_in(labels.implode())).alias("").value_counts().rows()
        for written, times in counts:
            label = written.strip()
            if claim_of(label):  # Python and Polars differ on a few Unicode letters and spaces
                found[label] = found.get(label, 0) + times
    return found


def has_claims(cells: pl.Series) -> bool:
    return bool(cells.str.contains(_ANY).any())


def code_where_few(piece: pl.DataFrame, columns: list[str]) -> dict[str, Codes]:
    if len(piece) <= _LONG:
        return {}
    found = in_parallel(lambda name: _code_if_few(piece[name]), columns)
    return {name: codes for name, codes in zip(columns, found, strict=True) if codes}


def _code_if_few(cells: pl.Series) -> Codes | None:
    """The codes of a long column of text that has few values."""
    if cells.dtype != pl.String:
        return None
    some = cells[np.arange(0, len(cells), len(cells) // _LOOKED_AT | 1)]
    return encode_text(cells) if 5 * some.n_unique() < 4 * len(some) else None


def _candidates(cells: pl.Series, codes: Codes | None) -> pl.Series:
    """Fewer cells with the same labels. The pattern costs ten times as much as these steps."""
    if cells.dtype != pl.String:
        return cells.unique().cast(pl.String)
    if codes := codes or _code_if_few(cells):
        return cells[codes.example]
    first = cells.head(_LONG)
    has_runs = 2 * first.ne_missing(first.shift()).sum() < _LONG
    text = (cells.filter(cells.ne_missing(cells.shift())) if has_runs else cells).drop_nulls()
    if len(text) <= _LONG:
        return text
    ends = [str(text.min()), str(text.max())]
    stem = shared_start(ends)
    is_numbered = all(end[len(stem) :][:1].isdigit() for end in ends)
    if is_numbered and not any(map(claim_of, [*ends, stem + "2"])):
        # Ids or dates, with a digit after one stem. Only the likes of "2024 Total" can be here.
        return text.filter(text.str.ends_with("l") | text.str.ends_with("L"))
    return text.unique() if 4 * text.head(_LONG).n_unique() < _LONG else text
