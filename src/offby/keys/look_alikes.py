"""Find labels that were counted apart, but differ only in case, spacing or punctuation."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from offby.finding import Finding
from offby.keys.labels import Label
from offby.wording import listed

if TYPE_CHECKING:
    import polars as pl

# Only between letters: the signs in A-, C++ and 1.5 carry meaning.
_JOINER = re.compile(r"(?<=[^\W\d_])[-_.,/' ]+(?=[^\W\d_])")
_MANY = 1000


def similar_labels(labels: Iterable[Label], what: str) -> Finding | None:
    """Among distinct labels. `what` names them in the plural, such as "classes"."""
    spellings = defaultdict(list)
    for label in labels:
        spellings[_simplify_label(label)].append(label)
    alike = [group for group in spellings.values() if len(group) > 1]
    if not alike:
        return None
    groups = listed([listed([repr(label) for label in group]) for group in alike], 3, "and also")
    message = (
        f"{groups} look alike, but were counted as different {what}. If they are the same, "
        "write them in one way."
    )
    return Finding("similar_labels", message, {"labels": alike})


def similar_segments(labels: "pl.DataFrame") -> Iterator[Finding]:
    for column in labels:
        values = column.drop_nulls().unique(maintain_order=True)
        is_text = len(values) and isinstance(values[0], str)
        what = f"segments of {column.name!r}"
        if is_text and (found := similar_labels(_may_look_alike(values.cast(str)), what)):
            yield found


def _may_look_alike(labels: "pl.Series") -> "pl.Series":
    """Many labels are thinned out in Polars, by a coarser rule that holds for ASCII."""
    if len(labels) < _MANY or (labels.str.len_bytes() != labels.str.len_chars()).any():
        return labels
    bare = labels.str.to_lowercase().str.replace_all("[^0-9a-z]+", "").str.strip_chars_start("0")
    return labels.filter(bare.is_duplicated())


def _simplify_label(label: Label) -> str:
    text = unicodedata.normalize("NFKC", str(label)).casefold()
    text = _JOINER.sub(" ", " ".join((text.rstrip(".,;:") or text).split()))
    return text.lstrip("0") if text.isdecimal() else text
