"""Which columns are scored without `models`, and which tables ask instead."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from schema.tables import generate_binary, generate_regression, get_suggestion
from sklearn import metrics as sk

import offby

R = generate_regression()
B = generate_binary()
ROW_COUNT = len(R.actual)
RNG = np.random.default_rng(1)
NOISE = RNG.normal(size=ROW_COUNT)
UNIFORM = RNG.random(ROW_COUNT)
FLAGS = RNG.integers(0, 2, ROW_COUNT)
ERRORS = R.actual - R.good
CONFIDENCE = np.maximum(B.good, 1 - B.good)
ENTROPY = -(B.good * np.log(B.good) + (1 - B.good) * np.log(1 - B.good))
PETS = np.array(["cat", "dog", "fox"])
PET_INDICES = RNG.integers(0, 3, ROW_COUNT)
PET_PROBABILITIES = 0.8 * RNG.dirichlet([2] * 3, ROW_COUNT) + 0.2 * np.eye(3)[PET_INDICES]
PET_PREDICTIONS = PET_PROBABILITIES.argmax(axis=1)


def to_names(values, classes=("no", "yes")):
    return np.array(classes)[values]


def compare(columns, **keywords):
    return offby.compare(pl.DataFrame(columns), interval="none", **keywords)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"A": R.good, "B": R.poor}, ["A", "B"]),
        ({"A": R.good, "B": 40 * NOISE**2 + 900}, ["A", "B"]),
        ({"alice": R.good, "bob": R.poor, "carol": 100.5}, ["alice", "bob", "carol"]),
        ({"alice": R.good, "cents": 100 * R.poor, "logs": np.log(R.poor)}, None),
        ({"anything": NOISE}, ["anything"]),
        ({"pred_gbm": R.good, "naive": R.poor, "rooms": 3 + FLAGS}, ["pred_gbm", "naive"]),
        ({"pred": R.good, "age": 90 + NOISE, "Abs Error": 100 + ERRORS}, ["pred"]),
        ({"pred": R.good, "pred_std": 90 + NOISE, "prediction_time": 80 + NOISE}, ["pred"]),
        ({"pred": R.good, "pred_low": R.good - 9, "pred_high": R.good + 9}, ["pred"]),
        ({"pred": R.good, "pred_min": R.good - 9, "pred_max": R.good + 9}, ["pred"]),
        ({"pred_paid": R.good, "pi_lo_paid": R.good - 9, "pi_hi_paid": R.good + 9}, ["pred_paid"]),
        ({"xgb_low_rate": R.good, "xgb_high_rate": R.poor}, None),
        (
            {"Naive": R.good, "index_x": 999 + NOISE, "LGBMRegressor": R.poor},
            ["Naive", "LGBMRegressor"],
        ),
        ({"lgbm_mse": R.good, "lgbm_mae": R.poor}, ["lgbm_mse", "lgbm_mae"]),
        ({"THETA": R.good, "ForecastPro": R.poor, "ForcX": R.poor + 1}, None),
        (
            {"Forecast": R.good, "Cost_Actual": 2 * R.actual, "Cost_Forecast": 2 * R.good},
            ["Forecast"],
        ),
        ({"A": R.good, "B": R.poor, "sample": np.arange(ROW_COUNT) % 3 + 99}, ["A", "B"]),
    ],
)
def test_numbers_with_one_reading_are_scored(columns, expected):
    result = compare({"actual": R.actual} | columns)
    assert result.models == sorted(expected or columns, key=result.models.index)
    for model in result.models:
        assert result.value(model, "mae") == pytest.approx(np.abs(R.actual - columns[model]).mean())


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"pred_gbm": R.good, "list_price": R.actual + NOISE}, ["pred_gbm"]),
        ({"Forecast": R.good, "Emissions (kg)": R.good / 2}, ["Forecast"]),
        ({"ModelYear": (76 + NOISE).astype(int), "prediction": R.good}, ["prediction"]),
        ({"forecast": R.good, "A": R.poor}, ["forecast", "A"]),
        ({"forecast": R.good, "x1": R.actual + NOISE}, ["forecast"]),
        ({"lag_1": R.poor, "xgb": R.good}, ["xgb"]),
        ({"pred": R.good, "pred_log": np.log(R.good)}, ["pred"]),
        ({"pred": R.good, "paid": 90 + NOISE, "pred_paid": 91 + NOISE}, ["pred"]),
        ({"pred": R.good, "paid": 900 + NOISE, "paid_xgb": 91 + NOISE}, ["pred"]),
        ({"alice": R.good, "bob": R.poor, "rooms": 3 + FLAGS}, ["alice", "bob"]),
        ({"A": R.good, "B": R.poor, "C": ERRORS}, ["A", "B"]),
        ({"A": R.good, "B": R.poor, "C": R.good + 400}, ["A", "B", "C"]),
        ({"xgb": R.good, "rf": R.poor, "zero": 0}, ["xgb", "rf", "zero"]),
    ],
)
def test_numbers_with_several_readings_ask(columns, expected):
    table = pl.DataFrame({"actual": R.actual} | columns)
    assert get_suggestion(table) == {"models": expected}
    assert sorted(offby.compare(table, expected).models) == sorted(expected)


def test_a_constant_beside_values_around_zero_asks():
    data = generate_regression(mean=-1.5, spread=4)
    table = {"altitude": [0] * ROW_COUNT, "observed": data.actual, "fcst": data.good}
    assert get_suggestion(table) == {"models": ["fcst"]}


def test_rounded_errors_of_three_rows_are_no_model():
    table = {"actual": [1.2, 2.1, 3.3], "predicted": [4.4, 4.3, 6.1]}
    assert compare(table | {"gap": [3, 2, 3]}).models == ["predicted"]
    assert get_suggestion(table | {"off by": [3, 2, 3]}) == {"models": ["predicted"]}


def test_a_model_in_other_units_keeps_its_finding():
    result = offby.compare({"actual": R.actual, "alice": R.good, "bob": 1000 * R.poor})
    assert "scale_mismatch" in [finding.kind for finding in result.findings]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"marker": 1.2 * B.actual + np.exp(NOISE / 2), "pred_prob": B.good}, ["pred_prob"]),
        ({"flood_risk": B.good, "entropy": ENTROPY}, ["flood_risk"]),
        ({"y_pred": B.labels, "score": B.good, "correct": B.labels == B.actual}, ["score"]),
        ({"prob_benign": 1 - B.good, "prob_malignant": B.good}, ["prob_malignant"]),
        ({"rf": B.good, "xgb": B.poor, "female": FLAGS, "tenure": 30 * UNIFORM}, ["rf", "xgb"]),
        (
            {"Prob_Forest": B.good, "Pred_Forest": (B.good > 0.2) * 1}
            | {"Prob_Boost": 0.3 + 0.3 * B.poor, "Pred_Boost": 1},
            ["Prob_Forest", "Prob_Boost"],
        ),
        (
            {"prob_rf": B.good, "pred_rf": B.labels, "prob_ada": 0.5 + B.poor / 4, "pred_ada": 1},
            ["prob_rf", "prob_ada"],
        ),
    ],
)
def test_probabilities_with_one_reading_are_scored(columns, expected):
    result = compare({"actual": B.actual} | columns)
    assert result.models == expected
    for model in expected:
        assert result.value(model, "log_loss") == pytest.approx(
            sk.log_loss(B.actual, columns[model])
        )


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"p_denied": B.good, "paid": R.actual, "pred_paid": R.good}, ["p_denied"]),
        ({"GENE_A": 0.3 * B.actual + 0.6 * UNIFORM, "pred": B.good}, ["pred"]),
        ({"GENE_A": UNIFORM, "pred": B.labels, "pred_score": CONFIDENCE}, ["pred"]),
        ({"Partner": FLAGS, "y_pred": B.labels, "ratio": UNIFORM}, ["y_pred"]),
        ({"Partner": FLAGS, "A": B.good, "B": B.poor}, ["A", "B"]),
        ({"pred": B.labels, "ok": B.labels == B.actual}, ["pred"]),
        ({"pred": B.labels, "Probability (%)": 100 * B.good}, ["pred"]),
    ],
)
def test_classifiers_with_several_readings_ask(columns, expected):
    table = pl.DataFrame({"actual": B.actual} | columns)
    assert get_suggestion(table) == {"models": expected}
    assert offby.compare(table, expected).to_dict()["kind"] in ("label", "probability")


def test_a_hyperparameter_is_no_probability():
    table = {"p_no": 1 - B.good, "p_yes": B.good, "penalty": 0.01, "truth": to_names(B.actual)}
    table = pl.DataFrame(table)
    result = offby.compare(table, **get_suggestion(table))
    assert result.models == ["model"]
    assert result.value("model", "auc") == pytest.approx(sk.roc_auc_score(B.actual, B.good))


def test_a_prediction_without_shared_labels_asks():
    table = {"actual_result": list("HADHHA"), "predicted_result": list("HAHHAA")}
    table["predicted_score"] = ["2-0", "0-1", "1-0", "2-1", "1-2", "0-2"]
    assert get_suggestion(table) == {"models": ["predicted_result"]}


def test_credit_scores_are_suggested_for_gini():
    table = {"target": B.actual}
    for name, values in {"score_new": B.good, "score_old": B.poor}.items():
        table[name] = (600 - 50 * np.log(values / (1 - values))).round()
    assert get_suggestion(table, metrics="gini") == {"models": ["score_new", "score_old"]}


@pytest.mark.parametrize("classes", [PETS, np.arange(3)])
@pytest.mark.parametrize("name", ["confidence", "probability"])
def test_the_largest_of_several_probabilities_is_no_model(classes, name):
    table = {"true_label": classes[PET_INDICES], "predicted_label": classes[PET_PREDICTIONS]}
    result = compare(table | {name: PET_PROBABILITIES.max(axis=1)})
    assert (result.models, result.to_dict()["kind"]) == (["predicted_label"], "label")
    assert result.value("predicted_label", "accuracy") == pytest.approx(
        np.mean(PET_INDICES == PET_PREDICTIONS)
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"pred_code": PET_PREDICTIONS},
        {"second_pred": PETS[PET_PROBABILITIES.argsort(axis=1)[:, 1]]},
        {"file": [f"{index}.png" for index in range(ROW_COUNT)]},
    ],
)
def test_other_outputs_of_a_classifier_are_no_models(columns):
    table = {"actual": PETS[PET_INDICES], "pred": PETS[PET_PREDICTIONS]}
    assert compare(table | columns).models == ["pred"]


def test_a_confidence_is_rejected_as_a_probability():
    table = {"target": B.actual, "label_pred": B.labels, "prob": CONFIDENCE}
    with pytest.raises(offby.InputError, match="'prob' is the confidence"):
        compare(table, metrics="auc")


def test_labels_show_which_class_a_probability_is_for():
    classes = ("stay", "churn")
    table = {"actual": to_names(B.actual, classes), "predicted": to_names(B.labels, classes)}
    result = compare(table | {"probability": B.good})
    assert result.to_dict()["positive"] == "churn"
    assert result.value("probability", "auc") == pytest.approx(sk.roc_auc_score(B.actual, B.good))


def test_columns_that_sum_to_one_are_assigned_to_classes():
    columns = dict(zip(["home_win", "draw", "away_win"], PET_PROBABILITIES.T, strict=True))
    table = {"actual": to_names(PET_INDICES, list("HDA"))} | columns
    suggestion = get_suggestion(table)
    assert suggestion == {"models": {"model": {"H": "home_win", "D": "draw", "A": "away_win"}}}
    assert compare(table, **suggestion).value("model", "log_loss") == pytest.approx(
        sk.log_loss(PET_INDICES, PET_PROBABILITIES)
    )


@pytest.mark.parametrize("form", ["polars", "csv", "stream", "dask"])
@pytest.mark.parametrize("order", ["actual", "shop"])
def test_the_suggestion_does_not_depend_on_format_or_order(tmp_path, form, order):
    data = generate_regression(6000)
    frame = pl.DataFrame({"actual": data.actual**3, "pred": data.good**3, "quote": 1.1e6})
    frame = frame.with_columns(shop=pl.int_range(6000) % 40).sort(order)
    source = frame
    if form == "csv":
        frame.write_csv(source := tmp_path / "a.csv")
    elif form == "stream":
        source = frame.to_arrow().to_reader()
    elif form == "dask":
        source = pytest.importorskip("dask.dataframe").from_pandas(frame.to_pandas(), npartitions=3)
    assert get_suggestion(source) == {"models": ["pred"]}


def test_a_model_that_starts_with_text_is_not_dropped(tmp_path):
    rows = (f"{10 + i % 7},{11 + i % 7},{'pending' if i < 2100 else 10}\n" for i in range(5000))
    (path := tmp_path / "a.csv").write_text("actual,A,B\n" + "".join(rows))
    with pytest.raises(offby.InputError, match=r"'B' .* text in the first rows"):
        offby.compare(path)


@pytest.mark.parametrize(
    ("header", "keywords"),
    [
        ("id,region,actual,p_forest_churn,p_logit_churn", {}),
        ("actual,A-q-10,A-q-50,A-q-90,B-q-10,B-q-50,B-q-90", {"missing": "pairwise"}),
    ],
)
def test_a_header_without_rows_is_rejected(tmp_path, header, keywords):
    (path := tmp_path / "a.csv").write_text(header + "\n")
    with pytest.raises(offby.InputError, match="has no rows"):
        offby.compare(path, **keywords)


def test_an_infinite_probability_is_located(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "actual,p_rf_churn,p_glm_churn\nstay,inf,0.1\nchurn,0.8,0.7\nstay,0.2,0.3\n"
    )
    with pytest.raises(offby.InputError, match=r"line 2, column 'p_rf_churn' is inf"):
        offby.compare(path)


def test_a_total_of_probabilities_is_located(tmp_path):
    rows = "".join(f"{i},{('stay', 'churn')[i % 2]},{0.2 + i % 2 / 2}\n" for i in range(24))
    (path := tmp_path / "a.csv").write_text(f"id,actual,p_rf_churn\n{rows}Total,,10.8\n")
    with pytest.raises(offby.InputError, match=r"line 26, column 'p_rf_churn' is 10\.8"):
        offby.compare(path)


def test_other_outcomes_of_a_claim_are_not_suggested(real_data):
    path = real_data / "datacar_oof.parquet"
    suggestion = get_suggestion(path, actual="pure_premium")
    assert suggestion["models"] == ["pp_glm", "pp_gbm", "pp_flat"]


def test_digits_as_text_are_classes_beside_probabilities():
    actual = np.array(list("012102"))
    probabilities = 0.7 * np.eye(3)[actual.astype(int)] + 0.1
    result = offby.compare(actual, {"A": probabilities})
    assert result.value("A", "log_loss") == pytest.approx(-np.log(0.8))


def test_an_estimator_is_rejected_as_predictions():
    from sklearn.ensemble import RandomForestClassifier

    with pytest.raises(offby.InputError, match="RandomForestClassifier, not its predictions"):
        offby.compare([0, 1, 0, 1], {"forest": RandomForestClassifier()})


def test_the_name_of_a_key_array_is_trimmed():
    result = offby.compare(R.actual, {"A": R.actual + 1}, by={"region ": to_names(FLAGS)})
    assert result.to_dict()["columns"]["by"] == ["region"]


def test_fractional_ids_match_at_15_digits(tmp_path):
    times = 2020 + np.arange(3) / 12
    (path := tmp_path / "A.csv").write_text("time,pred\n" + "".join(f"{t:.15g},2\n" for t in times))
    result = offby.compare(pd.DataFrame({"time": times, "y": [1, 2, 5]}), {"A": path}, id="time")
    assert result.value("A", "mae") == pytest.approx(4 / 3)


def test_probabilities_of_only_0_and_1_belong_to_their_model():
    columns = {"actual": to_names(B.actual)}
    for model, values in (("glm", B.good), ("tree", (B.poor > 0.5).astype(int))):
        columns[f"{model}_predicted"] = to_names((values > 0.5).astype(int))
        columns[f"{model}_probability"] = values
    result = compare(columns)
    expected = sk.brier_score_loss(B.actual, columns["tree_probability"])
    assert result.models == ["glm_probability", "tree_probability"]
    assert result.value("tree_probability", "brier") == pytest.approx(expected)
