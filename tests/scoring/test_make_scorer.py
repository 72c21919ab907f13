"""Every metric function gives scikit-learn's value inside `make_scorer`."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_validate

import offby

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# The first two of each are the classes of a binary problem.
LABEL_SETS = {
    "bool": [True, False],
    "zero_based": [0, 1, 2, 3],
    "one_based": [1, 2, 3, 4],
    "negative": [0, -1, 1, 10],
    "sparse": [10, 9, 200, 3],
    "float": [2.0, 5.0, -1.0, 0.0],
    "text": ["churn", "stay", "away", "paused"],
    "mixed_case": ["Yes", "no", "maybe", "Never"],
    "digits": ["10", "9", "2", "1"],
    "padded": [" b", "a", "  c", "d"],
    "categorical": ["stay", "Churn", "away", "paused"],
}
CASES = [
    (label_type, class_count)
    for label_type, labels in LABEL_SETS.items()
    for class_count in sorted({2, len(labels)})
]
PER_CLASS = [
    (offby.precision, sk.precision_score),
    (offby.recall, sk.recall_score),
    (offby.f1, sk.f1_score),
]


class EchoClassifier(ClassifierMixin, BaseEstimator):
    """Returns its features as probabilities, so that a test chooses the predictions."""

    def fit(self, features, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, features):
        return features

    def decision_function(self, features):
        return 5 * (features[:, 1] - features[:, 0]) if features.shape[1] == 2 else features

    def predict(self, features):
        return self.classes_[features.argmax(axis=1)]


class EchoRegressor(RegressorMixin, BaseEstimator):
    def predict(self, features):
        return features


def make_problem(label_type, class_count, seed, has_absent_class=False):
    """Return an estimator, tied probabilities, labels and, for odd seeds, weights with zeros."""
    rng = np.random.default_rng(seed)
    labels = LABEL_SETS[label_type][:class_count]
    estimator = EchoClassifier().fit(None, labels)
    present = rng.permutation(class_count)[: class_count - has_absent_class]
    codes = np.r_[present, rng.choice(present, 14)]
    votes = rng.integers(0, 3, (len(codes), class_count)) + np.eye(class_count)[codes] * (seed < 2)
    votes[votes.sum(axis=1) == 0] = 1
    y = estimator.classes_[codes]
    if label_type == "categorical":
        y = pd.Series(pd.Categorical(y, categories=labels, ordered=True))
    weight = None
    if seed % 2:
        weight = rng.integers(0, 3, len(codes)) * rng.uniform(0.5, 2, len(codes))
        weight[: len(present)] = 1
    return estimator, votes / votes.sum(axis=1, keepdims=True), y, weight


def assert_scorers_agree(function, reference, problem, method="predict", **keywords):
    *arguments, weight = problem
    actual, expected = (
        sk.make_scorer(candidate, response_method=method, **keywords)(
            *arguments, sample_weight=weight
        )
        for candidate in (function, reference)
    )
    assert actual == pytest.approx(expected, abs=1e-12, nan_ok=True), (function, keywords)


def drop_zero_weights(reference):
    """scikit-learn averages over a class that is only in rows of weight 0; offby does not."""

    def compute_score(y, predicted, sample_weight=None, **keywords):
        if sample_weight is None:
            return reference(y, predicted, **keywords)
        rows = sample_weight > 0
        return reference(y[rows], predicted[rows], sample_weight=sample_weight[rows], **keywords)

    return compute_score


@pytest.mark.parametrize(("label_type", "class_count"), CASES)
@pytest.mark.parametrize("has_absent_class", [False, True])
def test_label_functions(label_type, class_count, has_absent_class):
    for seed in range(4):
        problem = make_problem(label_type, class_count, seed, has_absent_class)
        classes = problem[0].classes_
        assert_scorers_agree(offby.accuracy, sk.accuracy_score, problem)
        assert_scorers_agree(offby.balanced_accuracy, sk.balanced_accuracy_score, problem)
        assert_scorers_agree(offby.mcc, sk.matthews_corrcoef, problem)
        assert_scorers_agree(offby.kappa, sk.cohen_kappa_score, problem)
        if class_count > 2:
            assert_scorers_agree(offby.kappa, sk.cohen_kappa_score, problem, labels=classes[1:])
        for index, (function, reference) in enumerate(PER_CLASS):
            zero_division = ["warn", 0, 1, np.nan][(seed + index) % 4]
            assert_agrees = partial(
                assert_scorers_agree, problem=problem, zero_division=zero_division
            )
            for average in "macro", "weighted", "micro":
                assert_agrees(function, drop_zero_weights(reference), average=average)
            for average in "macro", "weighted", "micro", None:
                assert_agrees(
                    function, reference, average=average, labels=classes[:0:-1], pos_label=None
                )
            for pos_label in classes if class_count == 2 else ():
                assert_agrees(function, reference, pos_label=pos_label)
            if class_count == 2 and 1 in classes.tolist():
                assert_agrees(function, reference)


@pytest.mark.parametrize("label_type", LABEL_SETS)
def test_binary_probability_functions(label_type):
    for seed in range(4):
        problem = make_problem(label_type, 2, seed)
        lesser, greater = problem[0].classes_
        assert_agrees = partial(assert_scorers_agree, problem=problem, method="predict_proba")
        assert_agrees(offby.log_loss, sk.log_loss)
        assert_agrees(offby.log_loss, sk.log_loss, labels=[greater, lesser])
        assert_agrees(offby.brier, partial(sk.brier_score_loss, pos_label=greater))
        assert_agrees(offby.brier, sk.brier_score_loss, pos_label=lesser)
        assert_agrees(partial(offby.log_loss, pos_label=lesser), sk.log_loss)
        for method in "predict_proba", "decision_function":
            assert_agrees(offby.auc, sk.roc_auc_score, method=method)
            assert_agrees(partial(offby.auc, pos_label=lesser), sk.roc_auc_score, method=method)
            reference = sk.average_precision_score
            assert_agrees(
                offby.average_precision, partial(reference, pos_label=greater), method=method
            )
            assert_agrees(offby.average_precision, reference, method=method, pos_label=lesser)


@pytest.mark.parametrize("label_type", [name for name, count in CASES if count > 2])
def test_multiclass_probability_functions(label_type):
    for seed in range(4):
        problem = make_problem(label_type, 4, seed)
        assert_agrees = partial(assert_scorers_agree, problem=problem, method="predict_proba")
        assert_agrees(offby.log_loss, sk.log_loss)
        assert_agrees(offby.brier, sk.brier_score_loss)
        for average in "macro", "weighted", "micro", None:
            assert_agrees(offby.auc, sk.roc_auc_score, multi_class="ovr", average=average)
            assert_agrees(offby.average_precision, sk.average_precision_score, average=average)
        for average in ("macro", "weighted") if problem[-1] is None else ():
            assert_agrees(offby.auc, sk.roc_auc_score, multi_class="ovo", average=average)


@pytest.mark.parametrize(("label_type", "class_count"), CASES)
def test_an_absent_class_needs_labels_or_a_row_of_weight_zero(label_type, class_count):
    problem = make_problem(label_type, class_count, seed=1, has_absent_class=True)
    estimator, probabilities, y, weight = problem
    assert_agrees = partial(assert_scorers_agree, method="predict_proba")
    assert_agrees(offby.log_loss, sk.log_loss, problem, labels=estimator.classes_)
    if class_count > 2:
        with pytest.raises(offby.InputError, match="4 columns of probabilities for 3 classes"):
            offby.log_loss(y, probabilities)
        keywords = {"multi_class": "ovo", "labels": estimator.classes_}
        assert_agrees(offby.auc, sk.roc_auc_score, (*problem[:3], None), **keywords)
    y = np.append(y, np.setdiff1d(estimator.classes_, y))
    problem = estimator, np.r_[probabilities, probabilities[:1]], y, np.append(weight, 0)
    assert_agrees(offby.log_loss, sk.log_loss, problem)


@pytest.mark.parametrize("seed", range(6))
def test_regression_functions(seed):
    rng = np.random.default_rng(seed)
    y, predicted = rng.integers(1, 8, (2, 30 + seed)) * (1 if seed < 4 else 0.37)
    weight = rng.integers(0, 3, len(y)) * rng.uniform(0.5, 2, len(y)) if seed % 2 else None
    problem = EchoRegressor(), predicted, pd.Series(y) if seed % 3 else y, weight
    for function, reference in [
        (offby.mae, sk.mean_absolute_error),
        (offby.mse, sk.mean_squared_error),
        (offby.rmse, sk.root_mean_squared_error),
        (offby.r2, sk.r2_score),
        (offby.explained_variance, sk.explained_variance_score),
        (offby.medae, sk.median_absolute_error),
        (offby.mape, sk.mean_absolute_percentage_error),
        (offby.msle, sk.mean_squared_log_error),
        (offby.rmsle, sk.root_mean_squared_log_error),
        (offby.poisson_deviance, sk.mean_poisson_deviance),
        (offby.gamma_deviance, sk.mean_gamma_deviance),
        (partial(offby.d2, metric="mae"), sk.d2_absolute_error_score),
        (partial(offby.d2, metric="pinball:0.8"), partial(sk.d2_pinball_score, alpha=0.8)),
        (partial(offby.d2, metric="tweedie_deviance:1"), partial(sk.d2_tweedie_score, power=1)),
    ]:
        assert_scorers_agree(function, reference, problem)
    assert_scorers_agree(offby.pinball, sk.mean_pinball_loss, problem, alpha=0.9)
    assert_scorers_agree(offby.tweedie_deviance, sk.mean_tweedie_deviance, problem, power=1.5)
    assert sk.make_scorer(offby.max_error)(*problem[:3]) == sk.max_error(y, predicted)


@pytest.fixture(params=[("churn", "stay"), ("Yes", "no"), (1, 2)], ids=str)
def training_data(request):
    """Return features, labels, and the lesser label, which is the rarer class."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(150, 2))
    y = np.where(2 * features[:, 0] + rng.normal(size=150) > 0.8, *request.param)
    return features, y, request.param[0]


def test_cross_validate(training_data):
    features, y, _ = training_data
    make_scorer = partial(sk.make_scorer, response_method="predict_proba")
    scoring = {
        "roc_auc": make_scorer(offby.auc),
        "neg_log_loss": make_scorer(offby.log_loss, greater_is_better=False),
        "f1_macro": sk.make_scorer(offby.f1, average="macro"),
    }
    actual, expected = (
        cross_validate(LogisticRegression(), features, y, scoring=scorers, cv=2)
        for scorers in (scoring, list(scoring))
    )
    for name in scoring:
        assert actual[f"test_{name}"] == pytest.approx(expected[f"test_{name}"])


def test_grid_search_and_threshold_tuning(training_data):
    features, y, pos_label = training_data

    def run_searches(function):
        scorer = sk.make_scorer(function, pos_label=pos_label)
        grid = GridSearchCV(LogisticRegression(), {"C": [1e-4, 1]}, scoring=scorer, cv=2)
        tuned = TunedThresholdClassifierCV(LogisticRegression(), scoring=scorer, thresholds=8, cv=2)
        scores = grid.fit(features, y).cv_results_["mean_test_score"]
        return [*scores, tuned.fit(features, y).best_threshold_]

    assert run_searches(offby.f1) == pytest.approx(run_searches(sk.f1_score))


def test_weighted_one_vs_one_auc_equals_repeated_rows():
    _, probabilities, y, _ = make_problem("text", 4, seed=0)
    repeats = np.arange(len(y)) % 3 + 1
    for average in "macro", "weighted":
        keywords = {"multi_class": "ovo", "average": average}
        expected = sk.roc_auc_score(y.repeat(repeats), probabilities.repeat(repeats, 0), **keywords)
        actual = offby.auc(y, probabilities, sample_weight=repeats, **keywords)
        assert actual == pytest.approx(expected)


def test_the_functions_have_no_keyword_that_a_scorer_ignores():
    """A scorer selects the column by `pos_label`, so `positive` would invert the score."""
    with pytest.raises(TypeError, match="positive"):
        offby.auc(["churn", "stay"], [0.1, 0.9], positive="churn")


def test_one_class_and_one_column():
    assert offby.log_loss([0, 0], [0.5, 0.75]) == pytest.approx(1.5 * math.log(2))
    assert math.isnan(offby.auc(["stay", "stay"], [0.5, 0.75]))
    with pytest.raises(offby.InputError, match="only the class 'no'"):
        offby.brier(["no", "no"], [0.5, 0.75])


def test_the_warning_points_at_the_caller_and_zero_division_silences_it(recwarn):
    assert offby.precision([0, 1], [0, 0], zero_division=1) == 1
    assert not recwarn
    assert offby.precision([0, 1], [0, 0]) == 0
    assert [warning.filename for warning in recwarn] == [__file__]


@pytest.mark.parametrize(
    ("function", "keywords", "message"),
    [
        (offby.f1, {}, "Name it with pos_label"),
        (offby.f1, {"pos_label": "c"}, "Correct pos_label"),
        (offby.f1, {"average": "samples"}, "average must be"),
        (offby.f1, {"zero_division": 0.5}, "zero_division must be"),
        (offby.f1, {"labels": ["a", "a"]}, "repeats an earlier one"),
        (offby.accuracy, {"labels": ["a"]}, "not among the listed labels"),
        (offby.auc, {"multi_class": "all"}, "multi_class must be"),
        (offby.auc, {"multi_class": "ovo", "average": None}, "with multi_class='ovo'"),
    ],
)
def test_invalid_arguments(function, keywords, message):
    with pytest.raises(offby.InputError, match=message):
        function(["a", "b"], ["a", "b"], **keywords)
