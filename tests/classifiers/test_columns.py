"""Which columns are a classifier's, in tables as tools save them, features and all."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import offby

RNG, ROWS = np.random.default_rng(0), 3000
Y = RNG.integers(0, 2, (2, ROWS))[0]
GOOD, FAIR = (np.clip(own * Y + (1 - own) * RNG.random(ROWS), 0.01, 0.99) for own in (0.3, 0.2))
HARD = (GOOD > 0.5) * 1
AUC = pytest.approx(sk.roc_auc_score(Y, GOOD))
ACCURACY = pytest.approx(sk.accuracy_score(Y, HARD))


def words(values):
    return np.where(values, "Yes", "No")


def compare(**columns):
    return offby.compare(pd.DataFrame(columns))


def gate(**columns):
    return offby.gate(pd.DataFrame(columns), champion="old", challenger="new", margin="1%")


def test_the_gate_asks_for_the_kind_of_rows_sorted_by_class():
    y = np.repeat([0, 1, 2], 3000)
    with pytest.raises(offby.InputError, match="could be classes"):
        gate(actual=y, old=np.roll(y[::-1], 9), new=np.ones_like(y))


def test_counts_stay_numbers_beside_columns_named_by_number():
    weeks = pd.get_dummies(np.arange(ROWS) % 52 + 1, prefix="week", dtype=int)
    counts = RNG.poisson(50, ROWS)
    assert compare(actual=counts, forecast=counts + GOOD, **weeks).models == ["forecast"]
    models = {f"pred_{at}": RNG.random(ROWS) for at in range(3)}
    assert compare(actual=RNG.poisson(0.5, ROWS), **models).models == list(models)


def test_outcomes_other_than_0_and_1():
    assert not gate(actual=2 * Y - 1, old=GOOD, new=GOOD**0.2).passed
    result = compare(actual=2 * Y - 1, **{"p_-1": 1 - GOOD, "p_1": GOOD})
    assert result.value("model", "auc") == AUC
    with pytest.raises(offby.InputError, match="needs the positive class"):
        gate(actual=Y + 1, old=GOOD, new=FAIR)


@pytest.mark.parametrize("spell", [np.asarray, words])
def test_a_confidence_in_the_label_is_no_chance_of_a_class(spell):
    confidence = np.maximum(GOOD, 1 - GOOD)
    result = compare(target=spell(Y), prediction_label=spell(HARD), prediction_score=confidence)
    assert result.models == ["prediction_label"]
    assert result.value("prediction_label", "accuracy") == ACCURACY


def test_a_class_in_a_models_name_counts_only_where_the_values_agree():
    assert compare(actual=words(Y), smote=FAIR, no_smote=GOOD).value("no_smote", "auc") == AUC
    result = compare(actual=words(Y), rf=FAIR, gbm_no=1 - GOOD)
    assert result.value("gbm_no", "auc") == AUC
    assert "gbm_no must be the chance of 'No'" in " ".join(result.notes)


@pytest.mark.parametrize(("low", "high"), [("<=50K", ">50K"), ("HER2-", "HER2+"), ("A", "A+")])
def test_classes_that_differ_in_punctuation(low, high):
    actual = np.where(Y, high, low)
    assert compare(actual=actual, **{low: 1 - GOOD, high: GOOD}).value("model", "auc") == AUC
    assert compare(actual=actual, **{f"rf_{high}": GOOD}).value(f"rf_{high}", "auc") == AUC


@pytest.mark.parametrize("save", [list, str])
def test_vectors_are_not_taken_for_labels(save):
    vectors = [save([1 - own, own]) for own in GOOD.tolist()]
    frame = pd.DataFrame({"label": Y, "probability": vectors, "prediction": HARD})
    assert offby.compare(frame).value("prediction", "accuracy") == ACCURACY
    assert offby.confusion(frame).models == ["prediction"]
    with pytest.raises(offby.InputError, match=r"'probability'.* has a vector"):
        offby.compare(frame, metrics="auc")


def test_labels_saved_at_another_threshold():
    labels = (GOOD > 0.3) * 1
    for chances in ({"y_proba": GOOD}, {"p0": 1 - GOOD, "p1": GOOD}):
        frame = pd.DataFrame({"y_true": Y, "predict": labels, "y_pred": labels} | chances)
        result = offby.compare(frame.drop(columns="predict"), metrics="f1")
        assert result.value("y_pred", "f1") == pytest.approx(sk.f1_score(Y, labels))
        assert len(offby.compare(frame).models) == 1


def test_a_boolean_model_beside_one_of_0_and_1():
    result = compare(actual=Y, A=GOOD > 0.5, B=(FAIR > 0.5) * 1)
    assert result.models == ["A", "B"] and result.value("A", "accuracy") == ACCURACY


def test_a_chance_above_1_stops_the_gate():
    with pytest.raises(offby.InputError, match=r"new predicts 1\.0000001"):
        gate(actual=Y, old=FAIR, new=np.append(GOOD[:-1], 1.0000001))


def test_frames_of_chances_go_by_their_columns_names():
    models = {"A": pd.DataFrame({0: 1 - FAIR, 1: FAIR}), "B": pd.DataFrame({1: GOOD, 0: 1 - GOOD})}
    assert offby.compare(Y, models).value("B", "auc") == AUC


@pytest.mark.parametrize("spell", [np.asarray, words])
def test_percentages_are_chances(spell, tmp_path):
    frame = pd.DataFrame({"actual": spell(Y), "risk": [f"{own:.1%}" for own in GOOD]})
    frame.to_csv(path := tmp_path / "risks.csv", index=False)
    assert offby.compare(path).value("risk", "brier") == pytest.approx(
        np.mean((Y - GOOD.round(3)) ** 2)
    )


def test_one_outcome_is_no_evidence_of_classes():
    assert compare(actual=0 * Y, A=GOOD, B=FAIR).to_dict()["kind"] == "number"


@pytest.mark.parametrize("classes", [("no", "yes"), (0, 1)])
def test_percentages_in_a_model_s_own_file_are_chances(classes, tmp_path):
    no, yes = classes
    (tmp_path / "truth.csv").write_text(f"id,actual\n1,{yes}\n2,{no}\n3,{yes}\n")
    (tmp_path / "a.csv").write_text("id,prediction\n1,80%\n2,40%\n3,50%\n")
    result = offby.compare(tmp_path / "truth.csv", {"a": tmp_path / "a.csv"}, metrics="brier")
    assert result.scores["value"][0] == pytest.approx((0.2**2 + 0.4**2 + 0.5**2) / 3)
    assert "12% is 0.12" in " ".join(str(result).split())
