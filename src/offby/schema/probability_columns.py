"""Group the columns that are named after classes, such as `p_gbm_high` or `.pred_high`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from offby.batch import VALUE, Unnamed
from offby.files.table import Table
from offby.inputs.value_types import ValueType, infer_value_type
from offby.keys import names
from offby.keys.labels import MAX_CLASSES, Label, as_label
from offby.schema.compatibility import has_probabilities, normalize_label
from offby.schema.sample import is_sample_complete, to_floats, to_labels

Outputs = dict[Any, str]  # a model's column for each output

_SEPARATORS = " _-.:=()[]"
_PROBABILITY_WORD = re.compile(
    r"(?i)(?:^|(?<=[\W_]))(?:p|pr|probs?|proba|probability|chance|pred|predict)(?=[\W_]|$)"
)
_SUM_TOLERANCE = 0.02
_LOOSE_SUM_TOLERANCE = 0.15


def get_output_columns(models: Mapping[Any, Outputs]) -> list[str]:
    return [column for outputs in models.values() for column in outputs.values()]


def sums_to_one(
    rows: pl.DataFrame, columns: Collection[str], tolerance: float = _SUM_TOLERANCE
) -> bool:
    """Return whether two or more `columns` sum to 1 on nearly every row."""
    if len(columns) < 2:
        return False
    sums = np.sum([to_floats(rows[name]) for name in columns], axis=0)
    is_one = np.abs(sums[np.isfinite(sums)] - 1) < tolerance
    return is_one.size > 0 and bool(is_one.mean() > 0.9)


class _Template(NamedTuple):
    """The text before and after the class in a column's name."""

    prefix: str
    suffix: str

    @property
    def stem(self) -> str:
        return "_".join(filter(None, (part.strip(_SEPARATORS) for part in self)))

    @property
    def short_name(self) -> str:
        return _PROBABILITY_WORD.sub("", self.stem).strip(_SEPARATORS) or "model"


class ProbabilityColumns:
    """Those of `columns` in `table` that are named after the classes of `actual` in `truth`."""

    def __init__(self, table: Table, columns: Sequence[str], truth: Table, actual: str) -> None:
        self.groups: dict[_Template, Outputs] = {}
        self.single_classes: dict[str, Label] = {}  # of the columns that are in no group
        self._sample = table.sample()
        self._columns = [
            name
            for name in columns
            if has_probabilities(self._sample[name]) or self._is_binary(name)
        ]
        actual_type = infer_value_type(truth.sample()[actual]) if self._columns else None
        has_text_classes = actual_type in (ValueType.TEXT, ValueType.BOOLEAN)
        if has_text_classes or len(self._columns) > 1:
            self._group_columns(_read_classes(truth, actual, has_text_classes), has_text_classes)
        if table is truth:
            # A model's name may contain a class by accident, as `no_smote` does.
            self.single_classes = {
                name: label
                for name, label in self.single_classes.items()
                if _PROBABILITY_WORD.search(name) or self._favors_class(name, actual, label)
            }

    def _is_binary(self, name: str) -> bool:
        column = self._sample[name]
        return column.dtype.is_numeric() and infer_value_type(column) is ValueType.BINARY

    def _favors_class(self, name: str, actual: str, label: Label) -> bool:
        expected = normalize_label(label)
        signs = [
            np.nan if cell is None else 1 if normalize_label(cell) == expected else -1
            for cell in to_labels(self._sample[actual])
        ]
        return not np.nansum(signs * (to_floats(self._sample[name]) - 0.5)) < 0

    def _group_columns(self, classes: Collection[Label], has_text_classes: bool) -> None:
        classes_by_spelling = defaultdict(list)  # `>50K` and `<=50K` share one
        for label in classes:
            classes_by_spelling[_simplify_spelling(str(label))].append(label)
        outputs_by_template: dict[_Template, Outputs] = defaultdict(dict)
        for name in self._columns:
            for label, start, end in _locate_classes(name, classes_by_spelling):
                outputs_by_template[_Template(name[:start], name[end:])][label] = name

        grouped: set[str] = set()
        for template, outputs in sorted(
            outputs_by_template.items(), key=lambda item: (-len(item[1]), len("".join(item[0])))
        ):
            if grouped.intersection(outputs.values()) or self._is_one_hot(template, outputs):
                continue
            if group := self._complete_group(template, outputs, has_text_classes):
                self.groups[template] = group
                grouped.update(group.values())
            elif has_text_classes:
                for label, name in outputs.items():
                    self.single_classes.setdefault(name, label)

    def _is_one_hot(self, template: _Template, outputs: Outputs) -> bool:
        is_named = _PROBABILITY_WORD.search(template.stem) or names.is_method_name(template.stem)
        return any(template) and not is_named and all(map(self._is_binary, outputs.values()))

    def _complete_group(
        self, template: _Template, outputs: Outputs, has_text_classes: bool
    ) -> Outputs | None:
        """Return all of the model's outputs, or None if these columns are not one model."""
        if sums_to_one(self._sample, outputs.values()):
            return outputs
        # A class may have a column, and no row in the sample.
        pattern = re.compile("(.+)".join(map(re.escape, template)))
        matches = (pattern.fullmatch(n) for n in self._columns if n not in outputs.values())
        extended = outputs | {as_label(m[1], parse=True): m[0] for m in matches if m}
        if sums_to_one(self._sample, extended.values()):
            return extended
        # Scoring rejects probabilities with a wrong sum, but `pred_1` may be just a model.
        if has_text_classes:
            return outputs if len(outputs) > 1 else None
        if len(outputs) < 3 or not _PROBABILITY_WORD.search(template.prefix):
            return None
        is_close = sums_to_one(self._sample, outputs.values(), _LOOSE_SUM_TOLERANCE)
        return outputs if is_close or "prob" in template.prefix.lower() else None

    def get_models(self) -> dict[str, Outputs]:
        """Return the groups, named by what their columns share: `gbm` for `p_gbm_high`."""
        model_names = [template.short_name for template in self.groups]
        if len(set(model_names)) < len(model_names):
            model_names = [template.stem or "model" for template in self.groups]
        return dict(zip(model_names, self.groups.values(), strict=True))

    def get_aliases(self, outputs: Outputs) -> list[str]:
        """Return the names by which `find_model` finds the group with these `outputs`."""
        return [
            alias
            for template, group in self.groups.items()
            for alias in (template.stem, template.short_name)
            if alias and group == outputs
        ]

    def find_model(self, name: str) -> Outputs | None:
        """Return the outputs of the model that a user calls `name`, which is no column."""
        for column, label in self.single_classes.items():
            template = _Template(column[: -len(str(label))], "")
            is_suffix = column.lower().endswith(str(label).lower())
            if is_suffix and name in (template.short_name, template.stem):
                return {label: column}
        groups_by_alias = {
            alias: outputs
            for template, outputs in self.groups.items()
            for alias in (template.short_name, template.stem)
        }
        matches = names.matching_names(name.strip(_SEPARATORS), list(groups_by_alias))
        return groups_by_alias[matches[0]] if matches else None

    def get_column_outputs(self, name: str) -> Outputs:
        """Return the outputs of a model that has only the column `name`."""
        label = self.single_classes.get(name)
        for outputs in self.groups.values():
            label = next((key for key, column in outputs.items() if column == name), label)
        return {label if isinstance(label, str | bool) else VALUE: name}

    def get_list_outputs(self, columns: Sequence[str]) -> Outputs:
        """Return `columns` by class if their names give it, or else by position."""
        for outputs in self.groups.values():
            if set(outputs.values()) == set(columns):
                return outputs
        return {Unnamed(index): name for index, name in enumerate(columns)}


def _read_classes(truth: Table, actual: str, has_text_classes: bool) -> set[Label]:
    rows = None
    if has_text_classes and not is_sample_complete(truth):
        rows = truth.spread([actual])
    values = (truth.sample() if rows is None else rows)[actual]
    return {label for label in to_labels(values.unique()[:MAX_CLASSES]) if label is not None}


def _locate_classes(
    name: str, classes_by_spelling: Mapping[str, list[Label]]
) -> Iterator[tuple[Label, int, int]]:
    """Yield each class that occurs in `name`, with its start and end index."""
    words = list(re.finditer(r"[^\W_]+", name))
    spans = [(a.start(), b.end()) for index, a in enumerate(words) for b in words[index:]]
    spans += [match.span(1) for match in re.finditer(r"(?<=[^\W\d_])(\d+)$", name)]
    for start, end in spans:
        labels = classes_by_spelling.get(_simplify_spelling(name[start:end]), [])
        for label in labels:
            text = str(label)
            index = name.find(text, max(end - len(text), 0))
            if 0 <= index <= start:
                yield label, index, index + len(text)
            elif len(labels) == 1:
                yield label, start, end


def _simplify_spelling(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")
