"""A pandas index that holds the ids is matched on."""

import pandas as pd
import pytest

import offby
from offby import InputError

TRUTH = pd.DataFrame({"price": [10, 20, 30]}, pd.Index(list("abc"), name="house"))
MODEL = (TRUTH + 1)[::-1]


@pytest.mark.parametrize("truth", [TRUTH, TRUTH["price"], TRUTH.reset_index()])
@pytest.mark.parametrize("model", [MODEL, MODEL["price"].rename(None), MODEL[:2], TRUTH + 1])
def test_one_column_frames_match_on_their_index(truth, model):
    assert offby.compare(truth, {"A": model}, id="house").value("A", "mae") == 1


def test_other_forms_of_models():
    assert offby.compare(TRUTH, MODEL, id="house").value("price", "mae") == 1
    assert offby.compare(TRUTH, MODEL.assign(B=0), id="house").value("B", "mae") == 20
    assert offby.compare(TRUTH, {"A": [11, 21, 31]}, id="house").value("A", "mae") == 1
    two = TRUTH.assign(day=1).set_index("day", append=True)
    assert offby.compare(two, {"A": two[::-1]}, id=["house", "day"]).value("A", "mae") == 0


def test_an_index_that_contradicts_a_column_is_refused():
    frame = TRUTH.reset_index().rename(columns={"price": "actual"})
    assert offby.compare(frame, {"A": TRUTH["price"]}).value("A", "mae") == 0
    for keywords in ({"models": {"A": MODEL["price"]}}, {"weight": MODEL["price"]}):
        with pytest.raises(InputError, match=r"index 'house'.*differs from the frame's column"):
            offby.compare(frame, **keywords)
