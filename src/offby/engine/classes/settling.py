"""Settle the classes, the positive one, and which of a model's outputs goes with each."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from offby.batch import LABEL, VALUE, DeclaredClasses, Unnamed
from offby.engine.labels.reading import LabelReader
from offby.errors import InputError
from offby.keys.labels import BINARY_PAIRS, MAX_CLASSES, Label, sort_labels
from offby.metrics.metric import Metric
from offby.wording import count, quoted

POSITIVE_CLASS_METRICS = ("precision", "recall", "f1", "average_precision")


@dataclass(frozen=True)
class ClassOptions:
    """What the user said about the classes."""

    labels: tuple[Any, ...] | None = None
    positive: Any = None
    threshold: float | None = None
    positive_keyword: str = "--positive"  # how error messages name `positive`

    @property
    def are_given(self) -> bool:
        return any(own is not None for own in (self.labels, self.positive, self.threshold))

    def need_chances(self, metrics: Iterable[Metric]) -> bool:
        """Or else any scores will do, since they are only ranked or set against a threshold."""
        takes = {metric.takes for metric in metrics}
        return "probability" in takes or ("label" in takes and self.threshold is None)


def class_options(
    labels: Any = None,
    positive: Any = None,
    threshold: Any = None,
    positive_keyword: str = "--positive",
) -> ClassOptions:
    if threshold is not None and not (isinstance(threshold, Real) and threshold == threshold):
        raise InputError(f"--threshold must be a number, such as 0.5; got {threshold!r}.")
    if isinstance(positive, Collection) and not isinstance(positive, str | bytes):
        raise InputError(f"{positive_keyword} must be one class; got {positive!r}.")
    if labels is not None:
        ordered = isinstance(labels, Iterable) and not isinstance(
            labels, str | bytes | set | Mapping
        )
        if not ordered or getattr(labels, "ndim", 1) != 1:
            raise InputError(f"labels must be a list of the classes, in order; got {labels!r}.")
        labels = tuple(labels.to_pylist() if hasattr(labels, "to_pylist") else labels)
        if not 0 < len(labels) <= MAX_CLASSES:
            raise InputError(
                f"labels must list 1 to {MAX_CLASSES:,} classes, but has {len(labels):,}."
            )
    threshold = None if threshold is None else float(threshold)
    return ClassOptions(labels, positive, threshold, positive_keyword)


@dataclass(frozen=True)
class Classes:
    labels: tuple[Label, ...]  # of two, the positive one is the second
    positive: int | None  # its place
    outputs: tuple[tuple[Any, ...], ...]  # of each model: one, or one for each class in turn
    is_of_other: tuple[bool, ...]  # whether a model's one column is of the class not positive
    options: ClassOptions
    declared: DeclaredClasses

    @property
    def ranked(self) -> list[int]:
        """The places of the classes that AUC sets against the rest."""
        return [1] if len(self.labels) == 2 else [at for at, own in enumerate(self.weights) if own]

    @property
    def sorted_indices(self) -> list[int]:
        """The class indices in label order, whatever the column order or the positive class."""
        indices = {label: index for index, label in enumerate(self.labels)}
        return [indices[label] for label in sort_labels(self.labels)]

    @property
    def weights(self) -> list[float]:
        """Of the classes, in a score that is the positive one's or else their mean."""
        return [float(self.positive in (None, at)) for at in range(len(self.labels))]


def settle_classes(
    found: Sequence[Label],
    models: Sequence[str],
    declared: DeclaredClasses,
    options: ClassOptions,
    metrics: Sequence[Metric],
) -> Classes:
    """`found` are the labels that occur, sorted."""
    reader = LabelReader(options.labels, declared, found)
    labels = list(found) if options.labels is None else list(reader.declared)
    by_class: list[dict[Any, Any]] = []  # for each model, its output for each class that it names
    for model, outputs in zip(models, declared.outputs, strict=True):
        own = _outputs_by_class(model, outputs, labels, reader)
        labels = labels if len(own) < 2 or any(len(other) > 1 for other in by_class) else [*own]
        by_class.append(own)
    _refuse_other_classes(models, by_class, labels)

    lone = [
        own for own, outputs in zip(by_class, declared.outputs, strict=True) if len(outputs) == 1
    ]
    has_bare_chances = (VALUE,) in declared.outputs
    positive = None if options.positive is None else reader.label(options.positive)
    stated = {label for own in lone for label in own}
    if positive is None and len(stated) == 1 and not has_bare_chances:
        (positive,) = stated
    labels, positive = _with_positive(labels, positive, has_bare_chances)
    if positive is not None and positive not in labels:
        raise InputError(
            f"The positive class {positive!r} is not among the classes ({quoted(labels)}). "
            f"Correct {options.positive_keyword}."
        )
    averaged = [metric.name for metric in metrics if metric.averaging and metric.takes == "score"]
    if averaged and positive is not None and len(labels) > 2:
        raise InputError(
            f"{averaged[0]} averages over all {len(labels):,} classes. Remove "
            f"{options.positive_keyword}, or use auc for that class against the rest."
        )
    if len(labels) > 2 and (stated or has_bare_chances or options.threshold is not None):
        raise InputError(
            f"There are {len(labels):,} classes ({quoted(labels)}), but one column of chances or "
            "a threshold suits only two. Give each model a column for each class."
        )
    needy = [m.name for m in metrics if m.name in POSITIVE_CLASS_METRICS]
    if positive is None and len(labels) == 2:
        if has_bare_chances or options.threshold is not None:
            needy = ["A column of chances" if has_bare_chances else "A threshold"]
        if needy:
            raise InputError(
                f"{needy[0]} needs the positive class, and nothing tells whether that is "
                f"{quoted(labels, 'or')}. Name it with {options.positive_keyword}."
            )
    if unknown := stated - set(labels):
        raise InputError(f"There are chances of {quoted(unknown)}, which is no class here.")
    outputs = tuple(
        tuple(own[label] for label in labels) if len(own) > 1 else given
        for own, given in zip(by_class, declared.outputs, strict=True)
    )
    place = None if positive is None else labels.index(positive)
    is_of_other = tuple(list(own) == labels[:1] for own in by_class)
    return Classes(tuple(labels), place, outputs, is_of_other, options, declared)


def _outputs_by_class(
    model: str, outputs: tuple[Any, ...], labels: list[Label], reader: LabelReader
) -> dict[Any, Any]:
    if outputs in ((VALUE,), (LABEL,)):
        return {}
    if not isinstance(outputs[0], Unnamed):
        by_class = {reader.label(output): output for output in outputs}
        if len(outputs) > 1 and by_class.keys().isdisjoint(labels):  # as with p_cat and p_dog
            stem = re.sub(r"[^\W_]*$", "", min(map(str, outputs), key=len))
            start = len(stem) * all(str(output).startswith(stem) for output in outputs)
            by_class = {reader.label(str(output)[start:]): output for output in outputs}
        if len(by_class) < len(outputs):
            raise InputError(f"{model!r} has two columns for one class, among {quoted(outputs)}.")
        return by_class
    if len(labels) != len(outputs):
        raise InputError(
            f"{model!r} has {len(outputs):,} columns of probabilities for "
            f"{count(len(labels), 'class', 'classes')} ({quoted(labels)}). List the class of "
            "each column with --label, such as the estimator's classes_."
        )
    return dict(zip(labels, outputs, strict=True))


def _refuse_other_classes(
    models: Sequence[str], by_class: list[dict[Any, Any]], labels: list[Label]
) -> None:
    for model, own in zip(models, by_class, strict=True):
        if len(own) > 1 and set(own) != set(labels):
            raise InputError(
                f"{model!r} has chances of {quoted(own)}, but the classes are {quoted(labels)}. "
                "Give each model a column for each class."
            )


def _with_positive(
    labels: list[Label], positive: Label | None, has_bare_chances: bool
) -> tuple[list[Label], Label | None]:
    """A lone class gets its opposite, and of two the positive one comes second."""
    plain = {label.lower() if isinstance(label, str) else label: label for label in labels}
    pair = next((own for own in BINARY_PAIRS if plain.keys() <= set(own)), None)
    if pair and len(plain) == len(labels) and (positive is None or positive in (*labels, *pair)):
        labels = [plain.get(label, label) for label in pair]
        positive = labels[1] if positive is None else positive
    elif positive is None and len(labels) == 2 and 1 in labels and not has_bare_chances:
        positive = 1  # for chances of 1 and 2, libraries disagree
    elif len(labels) == 1:
        is_other = positive is not None and positive != labels[0]
        labels = [*labels, positive if positive is not None and is_other else f"not {labels[0]}"]
    if len(labels) == 2 and labels[0] == positive:
        labels = labels[::-1]
    return labels, positive
