"""The tables that other tools write, as data: signature columns and the role of each column.

Names are matched exactly, as each tool spells them. This module does not import Polars.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from offby.layouts.sample_error import create_samples_error


class Role(StrEnum):
    """What a column holds. The value is the reason shown if the column is ignored."""

    ACTUAL = "the actual values"
    PREDICTION = "the predictions"  # numbers or labels
    LABEL = "labels, beside probabilities"
    PROBABILITY = "a class probability"  # the pattern's first group is the class
    CONFIDENCE = "the confidence in the predicted label"
    QUANTILE = "a quantile"
    SAMPLE = "a sample"
    MODEL = "in the model's name"
    LEVEL = "a quantile level"
    CLASS = "names the class of each probability"
    OUTPUT_TYPE = "the output type"
    ROW = "a row of the original data"
    FOLD = "a fold"
    SERIES = "a series"
    ID = "an id"
    RESIDUAL = "residuals"
    COMPONENT = "a component of the forecast"
    PARAMETER = "a parameter of the predictive distribution"
    HYPERPARAMETER = "a hyperparameter"
    METADATA = "metadata"
    FEATURE = "a feature"


# Role inference does not see columns with these roles, unless the user names them.
HIDDEN_ROLES = (
    Role.CONFIDENCE,
    Role.RESIDUAL,
    Role.COMPONENT,
    Role.PARAMETER,
    Role.HYPERPARAMETER,
    Role.METADATA,
)


class Rule(NamedTuple):
    """Columns that match `pattern` have `role`."""

    pattern: str
    role: Role
    requires: str = ""  # a column that must exist too; {0} is the pattern's first group


@dataclass(frozen=True)
class Layout:
    name: str
    signature: tuple[str, ...]  # each pattern must match a column
    rules: tuple[Rule, ...]  # the first that matches a column gives its role
    other_role: Role | None = None  # of the remaining columns; None leaves them to `schema`
    actual_precedes_predictions: bool = False
    has_common_names: bool = False  # so it applies only if the values confirm the roles
    has_indexed_labels: bool = False  # such as `2:no`


_NIXTLA_RULES = (
    Rule("y", Role.ACTUAL),
    Rule(
        r"(.+)-(?:loc|scale|df|logits|total_count|log_mu|beta_[lr]"
        r"|(?:spline_knot|spline_height|quantile_knot)_\d+"
        r"|(?:mu|std|lambda|weight|total_count|probs)-\d+)",
        Role.PARAMETER,
        requires="{0}",
    ),
)
_PROPHET_RULES = (
    Rule("y", Role.ACTUAL),
    Rule("yhat", Role.PREDICTION),
    Rule("yhat_(lower|upper)", Role.QUANTILE),
    Rule(
        "(trend|cap|floor|daily|weekly|yearly|holidays|(additive|multiplicative)_terms"
        "|extra_regressors_(additive|multiplicative))(_lower|_upper)?",
        Role.COMPONENT,
    ),
)
# Each holiday, regressor and custom seasonality is a component with bounds of its own.
_PROPHET_NAMED_COMPONENTS = (
    Rule("(.+)_(?:lower|upper)", Role.COMPONENT, requires="trend_lower"),
    Rule("(.+)", Role.COMPONENT, requires="{0}_lower"),
)

LAYOUTS = (
    Layout(
        "hubverse",
        ("output_type", "output_type_id"),
        (
            Rule("model_id|model", Role.MODEL),
            Rule("value|predicted|prediction", Role.PREDICTION),
            Rule("oracle_value|observation|observed|actual", Role.ACTUAL),
            Rule("output_type", Role.OUTPUT_TYPE),
            Rule("output_type_id", Role.LEVEL),
        ),
        other_role=Role.ID,
    ),
    Layout(
        "COVID-19 Forecast Hub",
        ("forecast_date", "target", "target_end_date", "type", "quantile", "value"),
        (
            Rule("model", Role.MODEL),
            Rule("value", Role.PREDICTION),
            Rule("observed|true_value|actual", Role.ACTUAL),
            Rule("type", Role.OUTPUT_TYPE),
            Rule("quantile", Role.LEVEL),
            # Teams date one round differently, and the target already states the horizon.
            Rule("forecast_date", Role.METADATA),
        ),
        other_role=Role.ID,
    ),
    Layout(
        "scoringutils",
        ("observed", "predicted", "model|quantile_level|predicted_label"),
        (
            Rule("observed", Role.ACTUAL),
            Rule("predicted", Role.PREDICTION),
            Rule("model", Role.MODEL),
            Rule("quantile_level", Role.LEVEL),
            Rule("predicted_label", Role.CLASS),
        ),
        other_role=Role.ID,
    ),
    Layout(
        "scoringutils 1",
        ("true_value", "prediction", "model|quantile"),
        (
            Rule("true_value", Role.ACTUAL),
            Rule("prediction", Role.PREDICTION),
            Rule("model", Role.MODEL),
            Rule("quantile", Role.LEVEL),
        ),
        other_role=Role.ID,
    ),
    Layout(
        "tidymodels",
        (r"\.pred(_.+)?",),
        (
            Rule(r"\.pred", Role.PREDICTION),
            Rule(r"\.pred_class", Role.LABEL),
            Rule(r"\.pred_(lower|upper)(_.+)?", Role.QUANTILE),
            Rule(r"\.pred_(.+)", Role.PROBABILITY),
            Rule(r"wflow_id|\.config", Role.MODEL),
            Rule(r"\.row", Role.ROW),
            Rule("id|id2", Role.FOLD, requires=".row"),
            Rule(r"\.resid", Role.RESIDUAL),
            Rule("preproc|model", Role.METADATA, requires="wflow_id"),
            Rule(r"\.iter|\.std_error", Role.METADATA),
        ),
        other_role=Role.FEATURE,
    ),
    Layout(
        "caret",
        ("pred", "obs", "rowIndex"),
        (
            Rule("obs", Role.ACTUAL),
            Rule("pred", Role.PREDICTION),
            Rule("rowIndex", Role.ROW),
            Rule("Resample", Role.FOLD),
        ),
        other_role=Role.HYPERPARAMETER,
    ),
    Layout(
        "mlr3",
        ("row_ids", "truth"),
        (
            Rule("truth", Role.ACTUAL),
            Rule("response", Role.PREDICTION),
            Rule(r"prob\.(.+)", Role.PROBABILITY),
            Rule(r"q0\.\d+", Role.QUANTILE),
            Rule("row_ids", Role.ROW),
            Rule("iteration", Role.FOLD),
            Rule("task_id", Role.ID),
            Rule("learner_id", Role.MODEL),
            Rule("se", Role.PARAMETER),
            Rule("resampling_id", Role.METADATA),
        ),
    ),
    Layout(
        "PyCaret",
        ("prediction_label",),
        (
            Rule("prediction_label", Role.PREDICTION),
            Rule("prediction_score", Role.CONFIDENCE),
            Rule("prediction_score_(.+)", Role.PROBABILITY),
        ),
        other_role=Role.FEATURE,
        actual_precedes_predictions=True,
    ),
    Layout(
        "PyCaret 2",
        ("Label", "Score"),
        (Rule("Label", Role.LABEL), Rule("Score", Role.CONFIDENCE)),
        other_role=Role.FEATURE,
        actual_precedes_predictions=True,
        has_common_names=True,
    ),
    Layout(
        "Weka",
        ("inst#", "actual", "predicted"),
        (
            Rule("actual", Role.ACTUAL),
            Rule("predicted", Role.PREDICTION),
            Rule("prediction", Role.CONFIDENCE),
            Rule("distribution:(.+)", Role.PROBABILITY),
            Rule("error", Role.RESIDUAL),
            Rule("inst#", Role.METADATA),
        ),
        other_role=Role.FEATURE,
        has_indexed_labels=True,
    ),
    Layout("Prophet", ("yhat", "trend"), _PROPHET_RULES + _PROPHET_NAMED_COMPONENTS),
    Layout("Prophet", ("ds", "yhat", "yhat_lower"), _PROPHET_RULES),
    Layout("Nixtla", ("unique_id", "ds"), _NIXTLA_RULES),
    Layout("Nixtla", (r".+-(lo|hi)-\d+(\.\d+)?",), _NIXTLA_RULES),
    Layout(
        "AutoGluon",
        ("mean", r"0\.\d+"),
        (
            Rule("mean", Role.PREDICTION),
            Rule(r"0\.\d+", Role.QUANTILE),
            Rule("item_id", Role.SERIES),
            Rule("model", Role.MODEL),
        ),
    ),
    Layout("darts", (r".+_q0\.\d{3}",), (Rule(r".+_q0\.\d{3}", Role.QUANTILE),)),
    Layout("darts", (".+_s0", ".+_s19"), (Rule(r".+_s\d+", Role.SAMPLE),)),
    Layout(
        "sktime",
        (r".+ 0\.\d+( lower| upper)?",),
        (Rule(r".+ 0\.\d+( lower| upper)?", Role.QUANTILE),),
        has_common_names=True,
    ),
)


@dataclass(frozen=True)
class LayoutMatch:
    """A layout, and the roles that it gives the columns of one table."""

    layout: Layout
    roles: dict[str, Role]  # by column, without those that only `Layout.other_role` covers
    classes: dict[str, str]  # the class of each probability column
    other_columns: tuple[str, ...]

    @property
    def note(self) -> str:
        return f"Layout: {self.layout.name}."

    def get_columns(self, *roles: Role) -> list[str]:
        return [column for column, role in self.roles.items() if role in roles]

    def get_column(self, *roles: Role) -> str | None:
        """Return the first column that has one of `roles`, or None."""
        return next(iter(self.get_columns(*roles)), None)

    def validate_no_sample_columns(self, table_name: str) -> None:
        if columns := self.get_columns(Role.SAMPLE):
            raise create_samples_error(
                table_name,
                f"{self.layout.name} writes one in each column from {columns[0]!r} to "
                f"{columns[-1]!r}",
                " If these columns are models, name each with --model.",
            )


def match_layout(columns: Sequence[str]) -> LayoutMatch | None:
    """Return the first layout whose signature `columns` have, or None."""
    return _match_layout(tuple(columns))


@lru_cache(maxsize=32)
def _match_layout(columns: tuple[str, ...]) -> LayoutMatch | None:
    for layout in LAYOUTS:
        if all(any(map(re.compile(pattern).fullmatch, columns)) for pattern in layout.signature):
            return _assign_roles(layout, columns)
    return None


def _assign_roles(layout: Layout, columns: tuple[str, ...]) -> LayoutMatch:
    roles = {}
    classes = {}
    for column in columns:
        for rule in layout.rules:
            match = re.fullmatch(rule.pattern, column)
            if not match or (
                rule.requires and rule.requires.format(*match.groups()) not in columns
            ):
                continue
            roles[column] = rule.role
            if rule.role is Role.PROBABILITY:
                classes[column] = match[1]
            break
    other_columns = tuple(column for column in columns if column not in roles)
    return LayoutMatch(layout, roles, classes, other_columns)
