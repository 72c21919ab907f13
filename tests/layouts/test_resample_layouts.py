"""The prediction tables of tidymodels, caret, mlr3, PyCaret and Weka.

The columns and their order are those that each tool writes.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics

import offby
from offby.cli.main import main

RNG = np.random.default_rng(0)
ROW_COUNT = 120
ROWS = np.arange(1, ROW_COUNT + 1)
SIGNAL = RNG.normal(0, 1.5, ROW_COUNT)
Y = 20 + 3 * SIGNAL + RNG.normal(size=ROW_COUNT)
POINTS = [20 + 3 * SIGNAL + RNG.normal(0, noise, ROW_COUNT) for noise in (0.5, 2)]
OUTCOME = (RNG.random(ROW_COUNT) < 1 / (1 + np.exp(-SIGNAL))).astype(int)
PROBABILITIES = [1 / (1 + np.exp(-SIGNAL - RNG.normal(0, s, ROW_COUNT))) for s in (0.3, 1.5)]
CLASSES = np.array(["stay", "churn"])
LABELS = [(probability > 0.5).astype(int) for probability in PROBABILITIES]
FOLDS = [f"Fold{row % 4 + 1}" for row in ROWS]
CONFIGS = ["pre0_mod1_post0", "pre0_mod2_post0"]


def compare_with_suggestion(*arguments, **options):
    with pytest.raises(offby.InputError) as raised:
        offby.compare(*arguments, **options)
    return offby.compare(*arguments, **options | raised.value.suggestion)


def assert_scores(result, layout, models, metric):
    assert f"Layout: {layout}." in " ".join(result.notes)
    assert result.models == models
    for index, model in enumerate(models):
        expected = {
            "mae": metrics.mean_absolute_error(Y, POINTS[index]),
            "log_loss": metrics.log_loss(OUTCOME, PROBABILITIES[index]),
            "accuracy": metrics.accuracy_score(OUTCOME, LABELS[index]),
        }
        assert result.value(model, metric) == pytest.approx(expected[metric])


def make_tidymodels_regression():
    return pd.concat(
        pd.DataFrame(
            {".pred": points, "id": FOLDS, "mpg": Y, ".row": ROWS, "min_n": 4 + index}
            | {".config": CONFIGS[index]}
        )
        for index, points in enumerate(POINTS)
    )


def make_tidymodels_classification():
    return pd.concat(
        pd.DataFrame(
            {".pred_class": CLASSES[LABELS[index]], ".pred_churn": p, ".pred_stay": 1 - p}
            | {"id": FOLDS, "status": CLASSES[OUTCOME], ".row": ROWS, "penalty": 0.1 * index}
            | {".config": CONFIGS[index]}
        )
        for index, p in enumerate(PROBABILITIES)
    )


def test_tidymodels_tuning_grid():
    assert_scores(offby.compare(make_tidymodels_regression()), "tidymodels", CONFIGS, "mae")
    table = make_tidymodels_classification()
    assert_scores(offby.compare(table), "tidymodels", CONFIGS, "log_loss")
    assert_scores(offby.compare(table, metrics="accuracy"), "tidymodels", CONFIGS, "accuracy")
    assert_scores(
        offby.compare(table, long=(".config", ".pred")), "tidymodels", CONFIGS, "log_loss"
    )
    confusion = offby.confusion(table)[CONFIGS[0]]
    assert np.trace(confusion.matrix) == np.sum(LABELS[0] == OUTCOME)


def test_tidymodels_workflow_set():
    table = make_tidymodels_regression().drop(columns=["id", "min_n"])
    table.insert(0, "wflow_id", np.repeat(["basic_lm", "basic_rf"], ROW_COUNT))
    table = table.assign(**{".config": CONFIGS[0], "preproc": "formula", "model": table.wflow_id})
    assert_scores(offby.compare(table), "tidymodels", ["basic_lm", "basic_rf"], "mae")


def test_tidymodels_augment_ignores_the_features():
    features = {"wt": Y + RNG.normal(0, 0.1, ROW_COUNT), "vs": OUTCOME}
    regression = pd.DataFrame({".pred": POINTS[0], ".resid": Y - POINTS[0], "mpg": Y} | features)
    assert_scores(offby.compare(regression), "tidymodels", [".pred"], "mae")
    columns = [".pred_class", ".pred_churn", ".pred_stay", "status"]
    classification = make_tidymodels_classification()[columns].head(ROW_COUNT).assign(**features)
    assert_scores(offby.compare(classification), "tidymodels", ["model"], "log_loss")


def test_tidymodels_columns_renamed_after_models_are_not_classes():
    table = pd.DataFrame({"truth": Y, ".pred_lm": POINTS[0], ".pred_rf": POINTS[1]})
    assert_scores(offby.compare(table), "tidymodels", [".pred_lm", ".pred_rf"], "mae")


def test_keywords_override_the_layout():
    table = make_tidymodels_regression()
    assert offby.compare(table, CONFIGS[1]).models == [CONFIGS[1]]
    assert offby.compare(table, long=("min_n", ".pred")).models == ["4", "5"]
    assert offby.compare(table, ".pred", by=".config").scores["n"][0] == 2 * ROW_COUNT
    other_actual = offby.compare(table.assign(other=np.tile(Y + 1, 2)), actual="other")
    assert other_actual.value(CONFIGS[0], "mae") == pytest.approx(np.abs(Y + 1 - POINTS[0]).mean())


def test_a_stream_of_resamples():
    reader = pa.Table.from_pandas(make_tidymodels_regression(), preserve_index=False).to_reader(50)
    assert_scores(offby.compare(reader), "tidymodels", CONFIGS, "mae")


def make_caret_table(is_classifier):
    blocks = []
    for index, cp in enumerate((0.01, 0.2)):
        columns = {"pred": POINTS[index], "obs": Y, "rowIndex": ROWS}
        if is_classifier:
            columns |= {"pred": CLASSES[LABELS[index]], "obs": CLASSES[OUTCOME]}
            columns |= {"churn": PROBABILITIES[index], "stay": 1 - PROBABILITIES[index]}
        blocks.append(pd.DataFrame(columns | {"cp": cp, "split": "gini", "Resample": FOLDS}))
    return pd.concat(blocks)


def test_caret_tuning_grid(tmp_path):
    models = ["cp=0.01", "cp=0.2"]
    table = make_caret_table(False)
    assert_scores(offby.compare(table), "caret", models, "mae")
    with_residuals = table.assign(miss=table.obs - table.pred, age=np.tile(ROWS % 2, 2))
    assert_scores(offby.compare(with_residuals), "caret", models, "mae")
    make_caret_table(True).to_csv(tmp_path / "pred.csv", index=False)
    assert_scores(offby.compare(tmp_path / "pred.csv"), "caret", models, "log_loss")


def test_caret_grid_of_two_hyperparameters():
    table = pd.concat(make_caret_table(False).assign(maxdepth=depth) for depth in (2, 5))
    assert offby.compare(table).models[:2] == ["cp=0.01 maxdepth=2", "cp=0.2 maxdepth=2"]


def test_caret_files_with_different_folds(tmp_path, capsys):
    table = make_caret_table(False)
    table[table.cp == 0.01].to_csv(tmp_path / "small.csv", index=False)
    shuffled = table[table.cp == 0.2].sample(frac=1, random_state=0).assign(Resample=FOLDS)
    shuffled.to_csv(tmp_path / "large.csv", index=False)
    files = [str(tmp_path / name) for name in ("small.csv", "large.csv")]
    assert main(["compare", *files, "--metric", "mae", "--format", "csv"]) == 0
    scores = pd.read_csv(pd.io.common.StringIO(capsys.readouterr().out)).set_index("model")
    assert scores.value["large"] == pytest.approx(metrics.mean_absolute_error(Y, POINTS[1]))
    assert scores.n["small"] == ROW_COUNT


def make_mlr3_classification(index):
    table = pd.DataFrame({"row_ids": ROWS, "truth": CLASSES[OUTCOME]})
    probability = PROBABILITIES[index]
    columns = {"prob.churn": probability, "prob.stay": 1 - probability}
    return table.assign(response=CLASSES[LABELS[index]], **columns)


def test_mlr3_predictions():
    regression = pd.DataFrame({"row_ids": ROWS, "truth": Y, "response": POINTS[0], "se": Y / 2})
    assert_scores(offby.compare(regression), "mlr3", ["response"], "mae")
    assert_scores(offby.compare(make_mlr3_classification(0)), "mlr3", ["model"], "log_loss")
    learners = ["classif.log_reg", "classif.rpart"]
    benchmark = pd.concat(
        make_mlr3_classification(index).assign(learner_id=learner, iteration=ROWS % 3 + 1)
        for index, learner in enumerate(learners)
    )
    assert_scores(offby.compare(benchmark), "mlr3", learners, "log_loss")


@pytest.mark.parametrize("layout", ["mlr3", "caret", "tidymodels"])
def test_repeated_rows_are_clusters(layout):
    """Scoring the same predictions ten times adds no information."""
    table, fold_column = {
        "mlr3": (
            pd.DataFrame({"row_ids": ROWS, "truth": Y, "rf": POINTS[0], "glm": POINTS[1]}),
            "",
        ),
        "caret": (make_caret_table(False), "Resample"),
        "tidymodels": (make_tidymodels_regression(), "id"),
    }[layout]
    repeats = []
    for repeat in range(10):
        folds = np.resize(5 * repeat + RNG.permutation(ROW_COUNT) % 5, len(table))
        labels = [f"Resample{fold}" for fold in folds] if fold_column else folds
        repeats.append(table.assign(**{fold_column or "iteration": labels}))
    result = offby.compare(pd.concat(repeats), metrics="mae")
    differences = np.abs(Y - POINTS[0]) - np.abs(Y - POINTS[1])
    expected = differences.std(ddof=1) / np.sqrt(ROW_COUNT)
    assert result.differences["standard_error"][0] > 0.9 * expected


def make_pycaret_table(**predictions):
    features = {"gene": 0.3 * OUTCOME + RNG.uniform(0, 0.6, ROW_COUNT), "smoker": ROWS % 2}
    return pd.DataFrame(features | {"Purchase": OUTCOME} | predictions)


CONFIDENCE = np.maximum(PROBABILITIES[0], 1 - PROBABILITIES[0]).round(4)


@pytest.mark.parametrize(
    ("layout", "label", "score"),
    [("PyCaret", "prediction_label", "prediction_score"), ("PyCaret 2", "Label", "Score")],
)
def test_pycaret_confidence_is_not_a_probability(layout, label, score):
    table = make_pycaret_table(**{label: LABELS[0], score: CONFIDENCE})
    assert_scores(compare_with_suggestion(table), layout, [label], "accuracy")
    with pytest.raises(offby.InputError, match="raw_score=True"):
        offby.compare(table, actual="Purchase", metrics="auc")


def test_pycaret_raw_scores_and_regression():
    scores = {"prediction_score_0": 1 - PROBABILITIES[0], "prediction_score_1": PROBABILITIES[0]}
    table = make_pycaret_table(prediction_label=LABELS[0], **scores)
    assert_scores(offby.compare(table, actual="Purchase"), "PyCaret", ["model"], "log_loss")
    regression = pd.DataFrame({"y": Y + 1, "price": Y, "prediction_label": POINTS[0]})
    assert_scores(compare_with_suggestion(regression), "PyCaret", ["prediction_label"], "mae")


def test_label_and_score_may_be_the_truth_and_a_probability():
    result = offby.compare(pd.DataFrame({"Label": OUTCOME, "Score": PROBABILITIES[0]}))
    expected = metrics.log_loss(OUTCOME, PROBABILITIES[0])
    assert result.value("Score", "log_loss") == pytest.approx(expected)


def write_weka(path, header, rows):
    lines = [f"{number},{row}" for number, row in enumerate(rows, 1)]
    path.write_text("\n".join([f"inst#,actual,predicted,error{header}", *lines, ""]))
    return path


def test_weka_labels_with_unknown_classes(tmp_path):
    rows = ["1:yes,1:yes,,0.9", "2:no,1:yes,+,0.7", "2:no,2:no,,0.8", *["1:?,2:no,,1"] * 8]
    result = offby.compare(write_weka(tmp_path / "j48.csv", ",prediction", rows))
    assert "Layout: Weka." in " ".join(result.notes)
    assert result.value("predicted", "accuracy") == pytest.approx(2 / 3)
    assert offby.confusion(tmp_path / "j48.csv").matrix.sum() == 3


def test_weka_distribution(tmp_path):
    rows = ["1:b,1:b,,*0.8,0.15,0.05", "2:a,1:b,+,*0.5,0.4,0.1", "3:c,3:c,,0.2,0.2,*0.6"]
    result = offby.compare(write_weka(tmp_path / "j48.csv", ",distribution,,", rows))
    assert result.value("model", "log_loss") == pytest.approx(-np.log([0.8, 0.4, 0.6]).mean())


def test_weka_regression_files(tmp_path):
    first = write_weka(tmp_path / "m5.csv", "", ["10,11,1", "20,23,3", "?,5,?", "30,28,-2"])
    second = write_weka(tmp_path / "zeror.csv", "", ["10,20,10", "20,20,0", "?,20,?", "30,20,-10"])
    assert offby.compare(first).value("predicted", "mae") == 2
    result = offby.compare(first, [second], metrics="mae")
    assert (result.value("m5", "mae"), result.value("zeror", "mae")) == (2, pytest.approx(20 / 3))
