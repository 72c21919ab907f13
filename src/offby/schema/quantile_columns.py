"""Assign the quantile and bound columns of a table to their models."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from offby import advice
from offby.batch import VALUE, PredictionKind, levels_among
from offby.errors import InputError, create_question, option
from offby.files.table import Table
from offby.inputs.levels import read_levels, validate_requested_levels
from offby.inputs.quantile_names import Notation, QuantileName, find_quantile_names
from offby.inputs.request import Request
from offby.keys import names
from offby.metrics.quantiles import as_level
from offby.schema.probability_columns import Outputs, get_output_columns
from offby.schema.sample import to_floats
from offby.wording import listed

_NO_LEVEL = f"an interval bound{advice.BOUND_LEVELS}"
_DEFAULT_MODEL_NAME = "model"


def find_bound_columns(table: Table) -> set[str]:
    """Return the columns that hold a quantile or a bound, and so are not point predictions.

    A median counts only where its model has another column of point predictions.
    """
    quantile_names = _find_names(table, table.columns, are_required=False)
    bounds_by_stem = defaultdict(set)
    for name in quantile_names.values():
        if name.level is None:
            bounds_by_stem[name.stem].add(name.is_lower)
    bound_columns = set()
    for column, name in quantile_names.items():
        if name.level is None:
            # `p_gbm_low` and `p_gbm_high` may be class probabilities.
            is_class_name = names.fits(r"(.+_)?(low|high)", column) and not (
                name.stem in table.columns and len(bounds_by_stem[name.stem]) == 2
            )
            is_bound = not is_class_name
        elif name.level == 0.5:
            point_column = name.stem or "mean"
            is_bound = point_column in table.columns and not names.suggests_actual(point_column)
        else:
            is_bound = True
        if is_bound:
            bound_columns.add(column)
    return bound_columns


def _find_names(
    table: Table, columns: Sequence[str], are_required: bool
) -> dict[str, QuantileName]:
    return find_quantile_names(
        columns, lambda column: to_floats(table.sample()[column]), table.columns, are_required
    )


class QuantileColumns:
    """The quantile columns among `columns`, by stem: a model's name, or "" for the only model."""

    def __init__(self, table: Table, columns: Sequence[str], request: Request) -> None:
        self.groups: dict[str, dict[float, str]] = {}  # stem -> level -> column
        self.ignored: dict[str, str] = {}  # column -> reason
        self._table = table
        self._are_required = request.levels == "needed"
        self._requested_levels = _get_requested_levels(request)
        self._names: dict[str, QuantileName] = {}
        self._bounds_without_level: dict[str, dict[bool, str]] = defaultdict(dict)
        if request.levels in ("any", "needed"):
            self._names = _find_names(table, columns, self._are_required)
        for column, name in self._names.items():
            # darts names the quantiles after the target, which is no model.
            is_actual = name.stem == request.actual or names.suggests_actual(name.stem)
            stem = "" if is_actual else name.stem
            if name.level is None:
                self._bounds_without_level[stem][name.is_lower] = column
            else:
                self._add_column(stem, self._resolve_level(name), column)
        for stem, column_by_side in self._bounds_without_level.items():
            if len(column_by_side) == 2:
                self._add_bounds_without_level(stem, column_by_side[True], column_by_side[False])
        # A median alone is a point prediction.
        self.groups = {stem: group for stem, group in self.groups.items() if set(group) != {0.5}}

    def _add_column(self, stem: str, level: float, column: str) -> None:
        other_column = self.groups.setdefault(stem, {}).setdefault(level, column)
        if other_column != column:
            raise InputError(
                f"Columns {other_column!r} and {column!r} of {self._table.name} are both the "
                f"level {level:g}."
            )

    def _resolve_level(self, name: QuantileName) -> float:
        """Nixtla names the level 0.025 `-q-2`, so the requested levels supply the lost digits."""
        assert name.level is not None
        if name.notation is Notation.TRUNCATED and name.level not in self._requested_levels:
            for level in self._requested_levels:
                if int(100 * level) == round(100 * name.level):
                    return level
        return name.level

    def _add_bounds_without_level(self, stem: str, lower_column: str, upper_column: str) -> None:
        if not self._requested_levels:
            self.ignored |= dict.fromkeys([lower_column, upper_column], _NO_LEVEL)
            return
        if len(self._requested_levels) < 2:
            raise _create_level_error([lower_column, upper_column])
        group = self.groups.setdefault(stem, {})
        group[min(self._requested_levels)] = lower_column
        group[max(self._requested_levels)] = upper_column

    @property
    def columns(self) -> list[str]:
        return get_output_columns(self.groups)

    @property
    def medians(self) -> dict[str, str]:
        """Map each median column to its stem, for the models that have no point column."""
        return {
            group[0.5]: stem
            for stem, group in self.groups.items()
            if 0.5 in group and stem not in self._table.columns
        }

    def select_models(self, candidates: Mapping[str, Outputs]) -> dict[str, Outputs]:
        """Return the models, given the point and median columns that may be predictions.

        Beside point predictions, other quantiles may be features, such as a rolling window's.
        """
        medians = self.medians
        points = {name: outputs for name, outputs in candidates.items() if name not in medians}
        if self._are_required:
            points = {name: points[name] for name in points if self._may_have_quantiles(name)}
        is_generic = all(names.is_prediction_name(n) or n.lower() == "mean" for n in points)
        has_shared_bounds = len(points) == 1 and (is_generic or "" not in medians.values())
        models = dict(points)
        for stem, group in self.groups.items():
            belongs_to_point = stem in self._table.columns if stem else has_shared_bounds
            is_prediction = self._are_required or not points or group.get(0.5) in candidates
            if is_prediction and not belongs_to_point:
                models[stem or _DEFAULT_MODEL_NAME] = dict(group)
        return models

    def _may_have_quantiles(self, point_column: str) -> bool:
        if point_column in self.groups:
            return True
        if point_column.lower() in ("mean", "median"):  # the centre of other models' bounds
            return "" in self.groups
        return names.is_model_name(point_column)

    def find_model(self, name: object) -> Outputs | None:
        """Return the quantiles of the model `name`, unless `name` is a column."""
        if not isinstance(name, str) or names.matching_names(name, self._table.columns):
            return None
        models = {stem or _DEFAULT_MODEL_NAME: group for stem, group in self.groups.items()}
        matches = names.matching_names(name, list(models))
        return dict(models[matches[0]]) if matches else None

    def add_bounds(
        self, models: Mapping[str, Outputs]
    ) -> tuple[PredictionKind, dict[str, Outputs]]:
        """Return the prediction type, and `models` with each point column's quantiles added.

        Unless quantiles are required, models with no level in common keep only their points.
        """
        models = {
            model: outputs | self._get_quantiles(outputs, is_only_model=len(models) == 1)
            for model, outputs in models.items()
        }
        for model, outputs in models.items():
            self._validate_levels(model, outputs)
        levels = [levels_among(outputs) for outputs in models.values()]
        if self._are_required and not any(levels):
            raise self._create_no_quantiles_error()
        if not any(VALUE in outputs for outputs in models.values()):
            return "quantile", models
        for outputs in models.values():
            if VALUE not in outputs and 0.5 in outputs:
                outputs[VALUE] = outputs[0.5]
        if not all(VALUE in outputs for outputs in models.values()):
            return "quantile", models
        if self._are_required or set(levels[0]).intersection(*levels):
            return "number", models
        self._ignore_bounds(models)
        return "number", {model: {VALUE: outputs[VALUE]} for model, outputs in models.items()}

    def _get_quantiles(self, outputs: Outputs, is_only_model: bool) -> Outputs:
        if list(outputs) != [VALUE]:
            return {}
        stem = self.medians.get(outputs[VALUE], outputs[VALUE])
        if stem not in self.groups and is_only_model:
            stem = ""
        return self.groups.get(stem, {})

    def _ignore_bounds(self, models: Mapping[str, Outputs]) -> None:
        reason = "a level that others lack"
        if point_models := [model for model in models if not levels_among(models[model])]:
            reason = f"an interval bound; there is none for {listed(point_models, 3)}"
        for outputs in models.values():
            for column in outputs.values():
                if column != outputs[VALUE]:
                    self.ignored[column] = reason

    def _validate_levels(self, model: str, outputs: Outputs) -> None:
        parsed = {
            level: self._names[outputs[level]]
            for level in levels_among(outputs)
            if outputs[level] in self._names
        }
        bounds = {level: name for level, name in parsed.items() if name.notation is Notation.BOUND}
        # neuralforecast names any quantile as a bound, so levels need not be symmetric.
        if len({name.is_lower for name in bounds.values()}) == 1 and 0.5 not in outputs:
            raise InputError(
                f"Column {outputs[next(iter(bounds))]!r} of {self._table.name} is one bound of an "
                "interval, and the other is missing. Add it, or score the points alone "
                f"with {option('kind', 'number')}."
            )
        named_levels = [level for level, name in parsed.items() if name.level is not None]
        if named_levels and named_levels == levels_among(outputs):
            validate_requested_levels(self._requested_levels, parsed, f"model {model!r}")
        truncated = [level for level, name in parsed.items() if name.notation is Notation.TRUNCATED]
        if not self._requested_levels:
            self._validate_truncated_levels(truncated, outputs)

    def _validate_truncated_levels(self, levels: Sequence[float], outputs: Outputs) -> None:
        """Ask for the levels if `-q-2` and `-q-97` are symmetric only as 0.025 and 0.975."""
        inexact = [
            level
            for level in levels
            if as_level(0.99 - level) in levels and as_level(1 - level) not in levels
        ]
        if not inexact:
            return
        likeliest = [as_level(level + 0.005) if level in inexact else level for level in levels]
        raise create_question(
            f"The column names in {self._table.name} give each level as a whole percentage, "
            "rounded down, so some levels are ambiguous. The likeliest are symmetric.",
            {"quantiles": likeliest},
            {outputs[level]: f"probably the level {as_level(level + 0.005)}" for level in inexact},
        )

    def _create_no_quantiles_error(self) -> InputError:
        if self.ignored:
            return _create_level_error(list(self.ignored))
        if unpaired := get_output_columns(self._bounds_without_level):
            return InputError(
                f"Column {unpaired[0]!r} of {self._table.name} is one bound of an interval, "
                "and the other is missing."
            )
        return InputError(
            f"No quantiles were found in {self._table.name}. Name their columns like A-lo-80 and "
            "A-hi-80, or A_p10; or name a column of levels with --quantiles."
        )


def _get_requested_levels(request: Request) -> list[float]:
    """Return the levels in `request.quantiles`, or none if it names a column."""
    quantiles = request.quantiles
    if quantiles is None or (isinstance(quantiles, str) and not quantiles.lstrip()[:1].isdigit()):
        return []
    return read_levels(quantiles)


def _create_level_error(bound_columns: Sequence[str]) -> InputError:
    return InputError(
        f"What is the level of the bounds {listed([repr(name) for name in bound_columns])}? Give "
        f"it as two quantiles: {option('quantiles', '0.1,0.9', python=[0.1, 0.9])} for 80%, which "
        "is Prophet's default."
    )
