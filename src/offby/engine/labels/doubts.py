"""Labels that cannot be meant as given, or that may not be."""

from collections.abc import Iterator, Sequence
from itertools import compress

from offby import advice
from offby.engine.labels.counts import ConfusionCounts
from offby.engine.left_out import LeftOut
from offby.errors import InputError
from offby.finding import Finding
from offby.keys.labels import has_numbers
from offby.keys.look_alikes import similar_labels
from offby.wording import quoted

_LIST_THEM = "list every class (--label)"


def blanks(left: LeftOut) -> list[str]:
    """What `rows_dropped` adds for labels."""
    words = quoted(sorted(left.blanks), "or")
    sentence = f"Cells that say {words} were read as missing{advice.LIST_CLASSES}."
    return [sentence] if left.blanks else []


def mismatches(counts: ConfusionCounts, models: Sequence[str]) -> Iterator[Finding]:
    """Refuse a model that names the classes in its own way, and warn where that may be so."""
    order = counts.places_of(counts.ordered_labels())
    labels = [counts.labels[at] for at in order]
    actual = list(compress(labels, counts.matrices[0].sum(axis=1)[order]))
    similar = similar_labels(labels, "classes")
    alike = similar["labels"] if similar else []
    for model, matrix in zip(models, counts.matrices, strict=True):
        predicted = list(compress(labels, matrix.sum(axis=0)[order]))
        both = f"the actual labels are {quoted(actual)}, but {model!r} predicts {quoted(predicted)}"
        if {isinstance(v, str) for v in actual}.isdisjoint(isinstance(v, str) for v in predicted):
            raise InputError(
                f"The labels are of different kinds: {both}. Write both in the same way, or, if "
                f"these are all different classes, {_LIST_THEM}."
            )
        for group in alike:
            own, theirs = ([v for v in group if v in column] for column in (actual, predicted))
            if len(own) == len(theirs) == 1 and own != theirs:
                raise InputError(
                    f"The actual labels have {own[0]!r} where {model!r} has {theirs[0]!r}, "
                    "so no row of that class could match. Write both in the same way, or, if they "
                    f"are different classes, {_LIST_THEM}."
                )
        if set(actual).isdisjoint(predicted):
            message = f"No label is shared: {both}. Check that both name the classes alike."
            yield Finding("no_shared_labels", message, {"model": model})
    if similar:
        yield similar
    words = [label for label in labels if isinstance(label, str) and not label.isdecimal()]
    if words and has_numbers(labels):
        message = (
            f"The labels mix numbers with text: {quoted(words)}. Each was counted as a class. "
            "Correct any that is a slip."
        )
        yield Finding("mixed_labels", message, {"labels": words})
