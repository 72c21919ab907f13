"""Blocks of rows that repeat the same observations are never pooled."""

import numpy as np
import polars as pl
import pytest
from schema.tables import generate_binary, generate_regression, get_suggestion
from sklearn import metrics as sk

import offby


def stack_models(column, row_count=120, labels=("first", "second"), **keys):
    """Return a long table, and the MAE of each of its two models."""
    data = generate_regression(row_count)
    blocks = dict(zip(labels, (data.good, data.poor), strict=True))
    table = pl.concat(
        pl.DataFrame({column: label, **keys, "actual": data.actual, "prediction": values})
        for label, values in blocks.items()
    )
    return table, {str(k): np.abs(data.actual - values).mean() for k, values in blocks.items()}


def get_maes(result):
    return {model: result.value(model, "mae") for model in result.models}


@pytest.mark.parametrize("row_count", [3, 120, 2500])
@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("column", ["Model", "model_id"])
def test_a_column_named_like_model_makes_a_long_table(tmp_path, column, has_id, row_count):
    keys = {"id": np.arange(row_count)} if has_id else {}
    table, expected = stack_models(column, row_count, **keys)
    table.write_csv(path := tmp_path / "long.csv")
    for data in (table, path, table.sort("actual", column)):
        assert get_maes(offby.compare(data)) == pytest.approx(expected)
        assert get_maes(offby.compare(data, long=(column, "prediction"))) == pytest.approx(expected)


@pytest.mark.parametrize("row_count", [120, 2500])
@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("labels", [("first", "second"), (0.01, 0.2), (70, 90)])
def test_any_other_stacked_column_asks(labels, has_id, row_count):
    keys = {"case_id": np.arange(row_count)} if has_id else {}
    table, expected = stack_models("candidate", row_count, labels, **keys)
    suggestion = get_suggestion(table)
    assert suggestion == {"long": ("candidate", "prediction")}
    assert get_maes(offby.compare(table, **suggestion)) == pytest.approx(expected)


@pytest.mark.parametrize("column", ["config_id", "run", "threshold"])
def test_a_name_with_another_role_does_not_hide_the_blocks(column):
    table, expected = stack_models(column)
    assert get_maes(offby.compare(table, **get_suggestion(table))) == pytest.approx(expected)


def test_a_hyperparameter_within_0_and_1_is_not_scored():
    data = generate_binary(120)
    table = pl.concat(
        pl.DataFrame({"alpha": alpha, "target": data.actual, "output": values})
        for alpha, values in {0.1: data.good, 0.5: data.poor}.items()
    )
    assert get_suggestion(table) == {"long": ("alpha", "output")}


def test_a_long_table_of_labels_needs_no_keywords():
    table = {"model": list("AAABBB"), "y": list("xyzxyz"), "pred": list("xyzxxx")}
    assert offby.compare(table).value("B", "accuracy") == pytest.approx(1 / 3)


def test_stacked_probabilities_ask():
    data = generate_binary(120)
    table = pl.concat(
        pl.DataFrame({"variant": name, "target": data.actual, "probability": values})
        for name, values in {"a": data.good, "b": data.poor}.items()
    )
    result = offby.compare(table, **get_suggestion(table))
    assert result.value("b", "log_loss") == pytest.approx(sk.log_loss(data.actual, data.poor))


def test_two_columns_of_predictions_ask():
    table, expected = stack_models("model", row_id=np.arange(120))
    table = table.with_columns(prediction_log=pl.col("prediction").log())
    suggestion = get_suggestion(table)
    assert suggestion == {"long": ("model", "prediction")}
    assert get_maes(offby.compare(table, **suggestion)) == pytest.approx(expected)


def test_naming_the_column_of_predictions_does_not_pool():
    table, expected = stack_models("model")
    suggestion = get_suggestion(table, models="prediction")
    assert get_maes(offby.compare(table, **suggestion)) == pytest.approx(expected)


def test_models_are_chosen_among_the_blocks():
    table, expected = stack_models("model")
    assert get_maes(offby.compare(table, ["second"])) == pytest.approx(
        {"second": expected["second"]}
    )
    assert offby.gate(table, champion="second", challenger="first", margin="1%").passed


def test_text_columns_complete_the_id():
    keys = {"week": np.arange(120) // 3, "region": ["north", "south", "west"] * 40}
    table, expected = stack_models("model", **keys)
    table = table.sample(fraction=1, shuffle=True, seed=0)
    assert get_maes(offby.compare(table)) == pytest.approx(expected)
    assert get_suggestion(table, long=("model", "prediction"))["id"] == ["week", "region"]


def test_a_second_stacked_column_becomes_a_segment():
    table, _ = stack_models("model", id=np.arange(120))
    table = pl.concat(table.with_columns(features=pl.lit(name)) for name in ("all", "few"))
    suggestion = get_suggestion(table)
    assert (suggestion["long"], suggestion["by"]) == (("model", "prediction"), ["features"])
    assert offby.compare(table, **suggestion).models == ["first", "second"]


def test_stacked_blocks_of_several_models_become_segments():
    table, _ = stack_models("scenario")
    table = table.with_columns(naive=100.5)
    assert get_suggestion(table) == {"by": ["scenario"], "models": ["prediction", "naive"]}


@pytest.mark.parametrize("column", ["model", "candidate"])
def test_shuffled_blocks_without_an_id_are_not_paired(column):
    table, _ = stack_models(column)
    suggestion = get_suggestion(table.sample(fraction=1, shuffle=True, seed=0))
    assert suggestion == {"by": [column], "models": ["prediction"]}


def test_groups_of_different_observations_are_not_stacked():
    data = generate_binary(120)
    table = {"site": ["north"] * 60 + ["south"] * 60, "week": list(range(60)) * 2}
    table |= {"model": [f"sedan {i % 15}" for i in range(120)], "y": data.actual, "pred": data.good}
    assert offby.compare(table).scores["n"][0] == 120


def test_a_stream_that_starts_with_one_model_asks():
    table, expected = stack_models("model", 150_000)
    suggestion = get_suggestion(table.to_arrow().to_reader(50_000))
    result = offby.compare(table.to_arrow().to_reader(50_000), **suggestion)
    assert get_maes(result) == pytest.approx(expected)


def test_a_distributed_table_is_not_pooled():
    dask = pytest.importorskip("dask.dataframe")
    table, _ = stack_models("model")
    with pytest.raises(offby.InputError, match="Pivot"):
        offby.compare(dask.from_pandas(table.to_pandas(), npartitions=2))


@pytest.mark.parametrize("keywords", [{}, {"long": ("model", "prediction")}])
def test_an_inferred_id_does_not_hide_predictive_samples(keywords):
    keys = {"week": np.arange(120) // 3, "region": ["north", "south", "west"] * 40}
    table, _ = stack_models("model", **keys)
    table = pl.concat(table.with_columns(sample_id=index) for index in range(4))
    with pytest.raises(offby.InputError, match="Samples are not supported"):
        offby.compare(table, **keywords)


def test_sample_numbers_are_never_a_model():
    data = generate_binary(120)
    table = {"question_id": np.arange(120) // 3, "sample": np.arange(120) % 3}
    table |= {"actual": np.repeat(data.actual[:40], 3), "alice": data.good, "bob": data.poor}
    assert sorted(offby.compare(table).models) == ["alice", "bob"]


def test_suggested_value_column_is_the_nearest_to_the_actual_values():
    rng = np.random.default_rng(0)
    actual = rng.normal(100, 20, 40)
    blocks = [
        pl.DataFrame({"actual": actual, "model": model, "cap": actual[::-1]}).with_columns(
            output=actual + rng.normal(size=40)
        )
        for model in ("first", "second")
    ]
    with pytest.raises(offby.InputError) as error:
        offby.compare(pl.concat(blocks))
    assert error.value.suggestion["long"] == ("model", "output")
