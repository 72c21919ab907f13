"""The library is pleasant in an editor: short signatures, described parameters, true examples."""

import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import offby

CALLED = [name for name in offby.__all__ if name.islower() or name == "Tally"]


@pytest.mark.parametrize("name", CALLED)
def test_every_parameter_is_spelt_out_and_described(name):
    function = getattr(offby, name)
    entries = re.findall(r"^(\w[\w, ]*) :", inspect.getdoc(function), re.MULTILINE)
    parameters = inspect.signature(function).parameters.values()
    assert all(own.kind != own.VAR_KEYWORD for own in parameters)
    wanted = {own.name for own in parameters if own.kind != own.VAR_POSITIONAL}
    assert set(", ".join(entries).split(", ")) == wanted
    assert max(len(str(own)) for own in parameters) < 100


@pytest.mark.parametrize("name", CALLED)
def test_the_example_runs(name):
    names = {public: getattr(offby, public) for public in offby.__all__} | {"offby": offby}
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(names[name]), names, name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert tried and not failed


def test_a_misspelt_name_or_keyword_fails_type_checking(tmp_path):
    pytest.importorskip("mypy")
    (script := tmp_path / "script.py").write_text(
        "import offby\n"
        "offby.mae([1], [2])\n"
        "offby.compair([1], [2])\n"
        "offby.gate([1], champion='A', challenger='B', margin=1, wieght='w')\n"
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", str(script)]
    run = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    assert re.findall(r"script.py:(\d+): error", run.stdout) == ["3", "4"]
