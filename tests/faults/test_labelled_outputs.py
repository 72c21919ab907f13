"""The metric functions and `Tally` heed the labels of outputs and of a history."""

import pickle

import pandas as pd
import pytest

import offby
from offby import InputError

FRAME = pd.DataFrame({"a": [1, 2, 3], "b": [10, 20, 30]})
SWAPPED = FRAME[["b", "a"]]


def test_a_history_is_taken_in_the_order_of_its_time_index():
    history = pd.Series([1, 2, 3, 4], pd.date_range("2024", periods=4)).iloc[[2, 0, 3, 1]]
    assert offby.mase([0], [1], history) == offby.rmsse([0], [1], history.to_frame()) == 1
    assert offby.Tally("mase", y_train=history).update([0], [1]).result() == {"mase": 1}


def test_outputs_in_another_order_are_refused():
    tally = pickle.loads(pickle.dumps(offby.Tally().update(FRAME, FRAME + 1)))
    for call in (
        lambda: offby.mase(FRAME, FRAME, SWAPPED),
        lambda: offby.Tally("mase", y_train=SWAPPED).update(FRAME, FRAME),
        lambda: tally.update(SWAPPED, SWAPPED),
        lambda: tally.merge(offby.Tally().update(SWAPPED, SWAPPED)),
    ):
        with pytest.raises(InputError, match="another order"):
            call()
    assert tally.result()["mae"] == 1
