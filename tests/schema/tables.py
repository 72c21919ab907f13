"""Seeded columns for the tests of column inference, and helpers that follow a suggestion."""

import shlex
from types import SimpleNamespace

import numpy as np
import pytest

import offby
from offby.cli.main import main


def generate_regression(row_count=300, mean=100.0, spread=20.0):
    """Return actual values, a good and a poor model's predictions, and the generator."""
    rng = np.random.default_rng(0)
    signal = rng.normal(mean, spread, row_count)
    return SimpleNamespace(
        actual=signal + rng.normal(0, spread / 3, row_count),
        good=signal,
        poor=signal + rng.normal(0, spread / 2, row_count),
        rng=rng,
    )


def generate_binary(row_count=300):
    """Return outcomes of 0 and 1, a good and a poor model's probabilities, and the generator."""
    rng = np.random.default_rng(0)
    logit = rng.normal(-0.5, 1.6, row_count)
    good = 1 / (1 + np.exp(-logit))
    return SimpleNamespace(
        actual=(rng.random(row_count) < good).astype(int),
        good=good,
        poor=1 / (1 + np.exp(-logit - rng.normal(0, 1.2, row_count))),
        labels=(good > 0.5).astype(int),
        rng=rng,
    )


def get_suggestion(data, **keywords):
    with pytest.raises(offby.InputError) as question:
        offby.compare(data, **keywords)
    assert question.value.suggestion is not None, str(question.value)
    return question.value.suggestion


def run_suggested_command(arguments, capsys):
    """Run a command that asks, and then the line that it prints. Return both outputs."""
    assert main(arguments) == 2
    question = capsys.readouterr().err
    program, *suggested = shlex.split(question.splitlines()[-1])
    assert program == "offby", question
    status = main(suggested)
    output = capsys.readouterr()
    assert status == 0, output.err
    return question, output.out
