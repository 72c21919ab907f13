import json
import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import offby


def close(value):
    return pytest.approx(value, rel=1e-9, abs=1e-12, nan_ok=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("classes", "rows"), [(2, 9), (2, 500), (3, 40), (7, 3000), (25, 60)])
def test_agrees_with_scikit_learn(classes, rows, weighted):
    rng = np.random.default_rng(rows)
    y = rng.integers(-1, classes - 1, rows) * 3
    p = np.where(rng.random(rows) < 0.6, y, rng.integers(-1, classes - 1, rows) * 3)
    options = {"sample_weight": rng.exponential(size=rows) if weighted else None}
    result = offby.confusion(y, p, **options)
    assert result.labels == sorted({*y, *p})
    assert result.matrix == close(metrics.confusion_matrix(y, p, **options))
    assert result.matrix.dtype == (np.float64 if weighted else np.int64)
    assert result.accuracy == close(metrics.accuracy_score(y, p, **options))
    assert result.balanced_accuracy == close(metrics.balanced_accuracy_score(y, p, **options))
    assert result.kappa == close(metrics.cohen_kappa_score(y, p, **options))
    assert result.mcc == close(metrics.matthews_corrcoef(y, p, **options))
    tn, fp = metrics.multilabel_confusion_matrix(y, p, **options)[:, 0].T
    assert result.specificity == close(tn / (tn + fp))
    per_class = {"precision": result.precision, "recall": result.recall, "f1": result.f1}
    for average, ours in (
        (None, per_class),
        ("macro", result.macro),
        ("weighted", result.weighted),
    ):
        theirs = metrics.precision_recall_fscore_support(
            y, p, average=average, zero_division=0 if average else np.nan, **options
        )
        for name, value in zip(per_class, theirs[:3], strict=True):
            assert ours[name] == close(value)


def check_against_r(result, reference):
    assert result.matrix.tolist() == reference["counts_rows_actual_columns_predicted"]
    for name in ("accuracy", "kappa", "mcc"):
        assert getattr(result, name) == close(reference[name])
    for name in ("precision", "recall", "f1"):
        assert result.macro[name] == close(reference["macro"][name])
        assert result.weighted[name] == close(reference["macro_weighted"][name])


@pytest.mark.parametrize("name", ["hpc_cv.csv", "two_class_example.csv"])
def test_real_files_agree_with_yardstick(real_data, expected, name):
    reference = expected[name]["confusion"]["values"]
    result = offby.confusion(real_data / name, labels=reference["labels"])
    check_against_r(result, reference)
    for measure, value in reference.get("binary", {}).items():
        assert getattr(result, measure)[0] == close(value)


def test_each_fold_agrees_with_yardstick(real_data, expected):
    frame = pl.read_csv(real_data / "hpc_cv.csv")
    for fold, reference in expected["hpc_cv.csv"]["confusion_by_fold"]["values"].items():
        rows = frame.filter(Resample=fold).cast({"obs": pl.Enum(reference["labels"])})
        check_against_r(offby.confusion(rows), reference)


def test_one_class_with_two_listed_labels():
    result = offby.confusion([1, 1], [1, 1], labels=[0, 1])
    assert result.matrix.tolist() == [[0, 0], [0, 2]]
    assert result.recall == close([math.nan, 1])
    assert result.specificity == close([1, math.nan])
    assert math.isnan(result.kappa)
    assert result.mcc == 0
    named = {finding.details["metric"] for finding in result.findings}
    assert named == {"f1", "specificity", "kappa", "mcc"}
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (data["mcc"], data["precision"], data["accuracy"]) == (0, [None, 1], 1)


def test_a_class_that_is_never_predicted_has_no_precision():
    result = offby.confusion(list("aab"), list("aaa"))
    assert result.precision == close([2 / 3, math.nan])
    assert result.f1 == close([0.8, 0])
    assert result.kappa == result.mcc == 0
    assert result.macro["precision"] == close(1 / 3)
    assert "Precision is undefined for 'b', which is never predicted" in str(result)


def test_unused_classes_change_no_mean():
    y, p = list("aabbc"), list("abbcc")
    plain, padded = offby.confusion(y, p), offby.confusion(y, p, labels=list("zabc"))
    assert padded.macro == close(plain.macro)
    assert padded.weighted == close(plain.weighted)


@pytest.mark.parametrize("scale", [1e-300, 1, 1e280])
def test_one_huge_class_and_any_scale_of_weights(scale):
    tn, fp, fn, tp = 10**18, 3, 5, 7
    weights = [scale * float(cell) for cell in (tn, fp, fn, tp)]
    result = offby.confusion([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=weights)
    squared = Fraction((tp * tn - fp * fn) ** 2, (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    assert result.mcc == close(math.sqrt(squared))
    chance = (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)
    assert result.kappa == close(float(Fraction(2 * (tp * tn - fp * fn), chance)))
    assert result.specificity[0] == close(7 / 12)


def test_shares():
    result = offby.confusion([0, 0, 0, 1], [0, 0, 1, 1], labels=[0, 1, 2])
    assert result.shares("row")[:, 0] == close([2 / 3, 0, math.nan])
    assert result.shares("column")[0] == close([1, 0.5, math.nan])
    assert result.shares("all")[0] == close([0.5, 0.25, 0])


def test_several_models_share_their_rows():
    result = offby.confusion(
        ["a", "b", "b", None, "only here"],
        {"A": ["a", "a", "b", "a", "a"], "B": ["a", "b", "b", "a", None]},
    )
    assert result.labels == ["a", "b"]
    assert [result[model].accuracy for model in result] == close([2 / 3, 1])
    assert str(result).startswith("2 of 5 rows were left out for every model (rows 4, 5)")
    data = result.to_dict()
    assert data["findings"][0]["lacking"] == {"B": 1}
    assert [entry["ranks"]["accuracy"] for entry in data["models"]] == [2, 1]
    assert "matrix" not in data
    with pytest.raises(offby.InputError, match=r"result\['A'\].matrix"):
        _ = result.matrix
    with pytest.raises(offby.InputError, match="no model 'C'"):
        result["C"]


@pytest.mark.parametrize("junk", [math.nan, math.inf, 0.37, 99, "other", None])
def test_a_row_of_weight_zero_does_not_count(junk):
    result = offby.confusion([0, 1, junk], [0, 1, junk], [0, 1], [2, 3, 0])
    assert result.matrix.tolist() == [[2, 0], [0, 3]]
    assert not result.findings


def test_integer_arrays_load_neither_polars_nor_numba():
    script = (
        "import sys, numpy, offby; y = numpy.arange(9) % 3; str(offby.confusion(y, y));"
        "offby.confusion([0, 1], [1, 1]); assert not {'polars', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
