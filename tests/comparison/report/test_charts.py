"""What the figures really plot."""

import io
import math

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text
from scipy import stats

import offby

pytestmark = pytest.mark.filterwarnings("error")


def points(axes, label):
    (line,) = (line for line in axes.lines if line.get_label() == label)
    return line.get_xydata()


@pytest.mark.parametrize("metrics", [None, ["mape"]])
def test_mae_against_rmse_whatever_the_metrics(five_rows, metrics):
    (axes,) = five_rows(metrics=metrics, weight=[1, 1, 1, 1, 4], unit="kg").plot("mae_rmse").axes
    np.testing.assert_allclose(points(axes, "A"), [[16 / 8, math.sqrt(64 / 8)]])
    np.testing.assert_allclose(points(axes, "B"), [[1, 1]])
    assert np.array_equal(*points(axes, "RMSE = MAE").T)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("MAE (kg)", "RMSE (kg)")


def test_tolerance_curves_are_exact_steps(five_rows):
    (axes,) = five_rows().plot("tolerance").axes
    assert points(axes, "A").tolist() == [[0, 0.2], [4, 0.2], [4, 0]]
    assert points(axes, "B").tolist() == [[0, 1], [1, 1], [1, 0]]


def test_differences_have_scipys_interval(five_rows):
    axes = five_rows().plot("differences").axes[0]
    interval = stats.ttest_rel([1] * 5, [0, 0, 0, 0, 4]).confidence_interval()
    np.testing.assert_allclose(points(axes, "B"), [[0.2, 0]])
    np.testing.assert_allclose(axes.lines[1].get_xdata(), interval)


def test_shares_of_the_worst_rows(five_rows):
    (axes,) = five_rows().plot("worst_rows").axes
    np.testing.assert_allclose(points(axes, "A")[:, 1], [1] * 5)
    np.testing.assert_allclose(points(axes, "B")[:, 1], [0.2, 0.4, 0.6, 0.8, 1])


def test_scores_by_segment(five_rows):
    (axes,) = five_rows(by=list("aaabb")).plot("segments").axes
    assert points(axes, "A")[:, 0].tolist() == [0, 2]
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["a", "b"]


def test_a_few_rows_are_points(five_rows):
    axes = five_rows().plot("predicted").axes[0]
    assert points(axes, "rows").tolist() == [[10, 10], [12, 12], [14, 14], [16, 16], [18, 14]]


def test_the_worst_of_many_rows_stay_in_view():
    y, p = np.random.default_rng(0).lognormal(0, 2, (2, 20_000))
    (axes,) = offby.compare(y, {"A": p}).plot("predicted").axes
    worst = np.argsort(-abs(y - p))[:100]
    drawn = points(axes, "worst rows")
    assert np.array_equal(drawn, np.column_stack([y, p])[worst])
    for low, high in (axes.get_xlim(), axes.get_ylim()):
        assert low < drawn.min() and drawn.max() < high


def test_each_model_keeps_a_look_of_its_own():
    y = np.arange(40.0)
    result = offby.compare(y, {f"m{k}": y + np.sin(y) * (15 - k) for k in range(14)}, baseline="m0")
    looks = {}
    for line in (line for axes in result.plot().axes for line in axes.lines):
        if line.get_label() in result.models:
            looks.setdefault(line.get_label(), set()).add((line.get_color(), line.get_marker()))
    assert set(looks) == {"m0", *(f"m{k}" for k in range(3, 14))}
    assert len(set.union(*looks.values())) == 12
    assert len(result.plot("predicted", models=["m1", "m2"]).axes) == 2


def test_users_text_stays_text_and_their_settings_stay_theirs(awkward, awkward_names):
    with matplotlib.rc_context({"font.size": 31}):
        figure = awkward.plot()
        assert matplotlib.rcParams["font.size"] == 31
    figure.savefig(io.BytesIO(), format="png", dpi=30)  # TeX or a missing glyph would raise
    texts = {text.get_text() for text in figure.findobj(Text)}
    assert any(f": {awkward_names[0]}\n" in text for text in texts)
    assert any("depth3" in text for text in texts) and any("depth9" in text for text in texts)


def test_a_notebook_can_show_the_figure(five_rows):
    assert five_rows().plot("mae_rmse")._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("kind", "message"), [("pie", "Choose mae_rmse, tolerance"), ("segments", "with by=")]
)
def test_a_chart_that_cannot_be_drawn_says_why(five_rows, kind, message):
    with pytest.raises(offby.InputError, match=message):
        five_rows().plot(kind)


def test_heat_map_colours_by_row_share_and_writes_counts():
    axes = offby.confusion(list("aaaab"), list("aaabb")).plot().axes[0]
    assert axes.images[0].get_array().tolist() == [[0.75, 0.25], [0, 1]]
    written = {text.get_position(): text.get_text() for text in axes.texts}
    assert written == {(0, 0): "3", (1, 0): "1", (1, 1): "1"}


@pytest.mark.parametrize("classes", [2, 4])
def test_labels_have_no_roc_curve(classes):
    y = np.arange(200) % classes
    result = offby.compare(y, {"A": np.where(np.arange(200) % 5, y, 0)}, kind="label")
    assert "chart-roc" not in result.to_html()
    with pytest.raises(offby.InputError, match="these are labels"):
        result.plot("roc")
