"""What a column's name says about it, and which column a user's name means."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache

from offby import advice
from offby.errors import InputError, closest

ACTUAL_NAMES = ("actual", "y", "y_true", "observed", "target", "truth")
TIME_NAMES = ("ds", "timestamp", "datetime", "date", "time")  # the first one present is taken
PERIOD_NAMES = ("t", "period", "year", "quarter", "month", "week", "day")
SERIES_NAMES = ("unique_id", "series", "series_id")


class ColumnKind(StrEnum):
    """Columns that are no models, going by their names. The value is the reason shown."""

    ROW_NUMBER = "row numbers"
    NO_HEADER = "no header"
    ID = "an id"
    SERIES = "a series"
    TIME = "a time"
    FOLD = "a fold"
    HORIZON = "a horizon"
    BOUND = "an interval bound"
    QUANTILE = "a quantile level"
    WEIGHT = f"looks like weights{advice.APPLY_WEIGHTS}"


_KINDS = {
    ColumnKind.ROW_NUMBER: r"|unnamed(_\d+)?|(index|idx)(_[xy])?|level_0|index_level_\d+"
    r"|null_dask_index|no|nr"
    r"|(row|line)(_?(number|num|no|nr|index|idx|names?))?|(sample|test|original|orig)_(index|idx)",
    ColumnKind.SERIES: "|".join(SERIES_NAMES),
    ColumnKind.FOLD: r"((cv|k|outer|inner|test)_?)?(fold|split|resample|repeat|window)"
    r"(_?(number|num|no|nr|index|idx|id))?|(rep|repetition|replicate|replication|run|iter|iteration"
    r"|seed)(_(number|num|no|nr|index|idx))?|(cv|random)_?(seed|state|iter|run|rep)|id2",
    ColumnKind.ID: r"(.+_)?(id|uuid|guid)|id_.+|row_ids|key|identifier|rowid|sku",
    ColumnKind.TIME: "|".join(TIME_NAMES)
    + r"|t|cutoff|origin|year|quarter|month|week|day|hour|minute"
    r"|period|weekday|day_of_(week|month|year)|time_(idx|index|step)|.+_(date|timestamp|datetime)"
    r"|(forecast|prediction)_(time|year|quarter|month|week|day|hour|period|origin)",
    ColumnKind.HORIZON: r"(forecast_)?(horizon|step|lead|lead_?time)|steps?_ahead|h|fh",
    ColumnKind.BOUND: r"(.+_)?(lo|hi|lower|upper|lwr|upr|lcl|ucl)(_?\d+)*(_bound|_ci|_limit)?"
    r"|(lower|upper)_.+|((ci|pi|conf)_?\d*_)?(low|high|lb|ub)(_?\d+)?",
    ColumnKind.QUANTILE: r"(quantile|percentile|interval|confidence)_(level|range)s?",
    ColumnKind.WEIGHT: r"(sample_?|case_)?weights?|exposure",
}
PREDICTION_WORD = (
    r"[a-z]*preds?|y?predict(s|ed|ions?)?|forecast(s|ed)?|fcst|yhat|hat|fitted|estimated?|oof"
    r"|y?prob(s|as?|ability|abilities)?|predicci[oó]n|predich[oa]|predit[oa]?|previst[oa]"
    r"|nowcasts?|simulated|modell?ed|pr[eé]vision|pron[oó]stico|prediksi|prognose|vorhersage"
)
ACTUAL_WORD = r"actuals?|observed|true|truth|ground"
_PREDICTION = rf"(.+_)?({PREDICTION_WORD}|(predicted|forecasted)[a-z]+)(_?\d+|_.+)?"
_ERROR_WORD = (
    r"(abs|sq|pct|rel)?(err|errors?|resids?|residuals?)|(in)?correct(ly|ness)?|wrong|misclassified"
    r"|hit|miss|match"
)
# A model may be named after one of these, as `lgbm_mse` is after its training loss.
_STATISTIC_WORD = (
    r"diff|difference|delta|gap|deviation|bias|loss|r?m?sl?e|m?ae|[sw]?m?ape|mase|rmsse|r2|accuracy"
    r"|brier|std|sd|stdev|stddev|sigma|var|variance|width|uncertainty|entropy|conf|confidence"
    r"|threshold|p_?value|rank|decile|latency|(fit|train|training|predict|inference|score)_time"
)
_ALGORITHM = (
    r"benchmark|champion|challenger|incumbent|ensemble|s?naive|persistence|forecast_pro"
    r"|(auto)?(s?arimax?|ets|theta)|prophet|croston|ols|glm|gam|ridge|lasso|elastic_?net|regression"
    r"|logistic|logreg|knn|svm|svr|svc|rf|random_?forest|decision_?tree|l?gbm?|xgb|xgboost|lightgbm"
    r"|catboost|adaboost|gradient_?boost(ing)?|mlp|lstm|gru|[acdr]?nn|n_?(beats|hits)"
    r"|[a-z]+_?(regressor|classifier)"
)
# These also occur in features such as `ModelYear` or `tree_count`, so they must end the name.
_GENERIC_METHOD = (
    r"model|base(line)?|legacy|blend|dummy|drift|constant|zeros?|budget|plan|consensus|linear|lr"
    r"|forest|tree|last_(year|value)"
)
_METHOD = (
    rf"(.+_)?({_ALGORITHM})(_?\d+|_.+)?|(.+_)?({_GENERIC_METHOD})(_[a-z]|_?v?\d+|_(old|new))*"
    r"|model_(output|score)|mean|median|average|old|new"
)
_FEATURE = (
    r"(x|feat|feature|var|pc)_?\d+|(feat|feature|is|has|num|n|prev|previous)_.+|age|sex|gender"
    r"|female|male|married|income|education|bmi|height|temp|temperature|lat|latitude|lon|longitude"
    r"|quantile|x|open|(adj_)?close|(.+_)?(lag|lagged|rolling)(_?\d+|_.+)?"
)
_ACTUAL = r"(.+_)?(actuals?|observed|true)(_.+)?|.+_truth|y_(test|val|valid|obs)"
_DRAW_INDEX = (
    r"(draw|(ens|ensemble)_?member|member|reali[sz]ation|trajectory|sample_path|sim|simulation)"
    r"(_?(id|idx|index|no|nr|num|number))?|sample_?(id|idx|index|no|nr|num|number)"
)
_OF_ONE_MODEL = r"(run|iter|iteration|(random_)?seed|random_state|experiment)(_id)?"
_MODEL_LABEL = (
    r"(modell?|modelo|method|algorithm|algo|estimator|forecaster|learner|classifier|regressor)s?"
    r"(_?name|_id|_type)?|variable"
)


@lru_cache(maxsize=4096)
def simplify_name(name: str) -> str:
    """`Sample Weight`, `sampleWeight` and `sample-weight` all give `sample_weight`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


@lru_cache(maxsize=16384)
def fits(pattern: str, name: str) -> bool:
    """Return whether the simplified `name` matches `pattern` in full."""
    return re.fullmatch(pattern, simplify_name(name)) is not None


@lru_cache(maxsize=4096)
def kind_of(name: str) -> ColumnKind | None:
    if name in ("H", "T"):  # among the models A, B, C...; a horizon and a time are h and t
        return None
    if re.fullmatch(r"column \d+|_duplicated_\d+", name):  # as we and Polars name such a column
        return ColumnKind.NO_HEADER
    return next((kind for kind, form in _KINDS.items() if fits(form, name)), None)


def is_prediction_name(name: str) -> bool:
    return fits(_PREDICTION, name) and not fits("forecast_pro", name)  # Forecast Pro is a method


def is_error_name(name: str) -> bool:
    """Return whether `name` denotes a model's errors, or whether it was correct."""
    return fits(rf"(.+_)?({_ERROR_WORD})(_?\d+|_.+)?", name)


def is_measure_name(name: str) -> bool:
    """Named like errors, a score or something else that is measured about a model."""
    return is_error_name(name) or fits(rf"(.+_)?({_STATISTIC_WORD})(_?\d+|_.+)?", name)


def is_method_name(name: str) -> bool:
    return fits(_METHOD, name)


def is_model_name(name: str) -> bool:
    """Named like predictions, or after a method."""
    return is_prediction_name(name) or is_method_name(name)


def is_feature_name(name: str) -> bool:
    return fits(_FEATURE, name) and not is_method_name(name)


def is_actual_name(name: str) -> bool:
    """A name such as `Actual sales`, which counts for less than one of ACTUAL_NAMES."""
    if not fits(_ACTUAL, name):
        return False
    return not (kind_of(name) or is_measure_name(name) or is_prediction_name(name))


def suggests_actual(name: str) -> bool:
    return simplify_name(name) in ACTUAL_NAMES or is_actual_name(name)


def is_model_label_name(name: str) -> bool:
    return fits(_MODEL_LABEL, name)


def is_draw_name(name: str) -> bool:
    """Return whether `name` may number the draws from a predictive distribution."""
    return fits(_DRAW_INDEX, name)


def is_sample_number_name(name: str) -> bool:
    return fits(r"(samples?|trial|attempt)(_?(no|nr|num|number))?", name)


def named_like(customary: Sequence[str], columns: Sequence[str]) -> list[str]:
    """The columns that have one of these names, in the order of the names."""
    return [column for name in customary for column in columns if simplify_name(column) == name]


def _normalize_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def matching_names(name: str, known: Sequence[str]) -> list[str]:
    """The exact name, or else all that differ only in case, outer spaces or Unicode form."""
    for exact in (name, unicodedata.normalize("NFC", name).strip()):
        if exact in known:
            return [exact]
    normalized = _normalize_name(name)
    return [other for other in known if _normalize_name(other) == normalized]


def resolve_name(
    name: str, known: Sequence[str], option: str, location: str, noun: str = "column"
) -> str:
    """The one known name that the user means."""
    matches = matching_names(name, known)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(
            f"{option} {name!r} could mean {' or '.join(map(repr, matches))} in {location}. "
            "Type the name exactly."
        )
    if "," in name and all(matching_names(part.strip(), known) for part in name.split(",")):
        raise InputError(f"Give {option} each of {name!r} separately, not joined by commas.")
    raise InputError(
        f"There is no {noun} {name!r} (given as {option}) in {location}. "
        f"The closest names are {closest(name, known)}."
    )


def is_obvious_id(name: str) -> bool:
    """Whether the name says that a column helps to identify an observation, across models."""
    if is_model_label_name(name) or fits(_OF_ONE_MODEL, name):
        return False
    return kind_of(name) in (
        ColumnKind.ID,
        ColumnKind.SERIES,
        ColumnKind.TIME,
        ColumnKind.HORIZON,
        ColumnKind.FOLD,
    )
