"""Segments that look alike are pointed out, as classes are."""

import pandas as pd
import pytest

import offby


def found(by):
    result = offby.compare([1, 2, 3, 4], {"A": [2, 2, 3, 5]}, by=by)
    return [finding["labels"] for finding in result.findings if finding.kind == "similar_labels"]


@pytest.mark.parametrize("form", [list, pd.Categorical])
def test_case_and_punctuation(form):
    assert found(form(["North", "NORTH", "North.", "South"])) == [[["NORTH", "North", "North."]]]


def test_each_column_on_its_own():
    by = {"n": [1, 1, 2, 2], "side": ["north-east", None, "North East", "west"]}
    assert found(by) == [[["north-east", "North East"]]]


def test_signs_tell_segments_apart():
    assert found(["A+", "A-", "-1", "1"]) == []
