"""Run the pycon and console blocks of the README and the manual.

Each page runs in its own folder, with a copy of examples/. A block opened as `csv title="a.csv"`
is written there first. `...` stands for any output. `sh` and `python` blocks are not run.
"""

import doctest
import io
import re
import shlex
import shutil
import textwrap
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from offby.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])
FENCE = re.compile(r"^( *)(`{3,})([^\n`]*)\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    if (ROOT / "examples").is_dir():
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    text, names, failures = page.read_text(encoding="utf-8"), {}, []
    for fence in FENCE.finditer(text):
        info, body = fence[3].strip(), textwrap.dedent(fence[4])
        line = text.count("\n", 0, fence.start()) + 1
        if title := re.search(r'title="(.+?)"', info):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(body, encoding="utf-8")
        elif info == "pycon":
            test = doctest.DocTestParser().get_doctest(body, names, page.name, str(page), line)
            runner = doctest.DocTestRunner(verbose=False, optionflags=FLAGS)
            runner.run(test, out=failures.append, clear_globs=False)
            names = test.globs
        elif info == "console":
            failures += [f"{page.name}:{line}: {fault}" for fault in console_faults(body)]
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


def console_faults(block):
    checker, status = doctest.OutputChecker(), 0
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, shown = re.fullmatch(r"((?:\\\n|[^\n])*)\n(.*)", step, re.DOTALL).groups()
        status, printed = run(command.replace("\\\n", " "), status)
        shown, printed = shown.rstrip() + "\n", printed.rstrip() + "\n"
        if not checker.check_output(shown, printed, FLAGS):
            example = doctest.Example(command, shown)
            yield f"$ {command}\n" + checker.output_difference(example, printed, FLAGS)


def run(command, last_status):
    """The exit status and output of `offby ... [> file]`, `cat file` or `echo $?`."""
    output = io.StringIO()
    match shlex.split(command, comments=True):
        case ["echo", "$?"]:
            return 0, str(last_status)
        case ["cat", path]:
            return 0, Path(path).read_text(encoding="utf-8")
        case ["offby", *arguments, ">", path]:
            with (
                Path(path).open("w", encoding="utf-8") as file,
                redirect_stdout(file),
                redirect_stderr(output),
            ):
                return main(arguments), output.getvalue()
        case ["offby", *arguments]:
            with redirect_stdout(output), redirect_stderr(output):
                return main(arguments), output.getvalue()
    pytest.fail(f"Cannot run {command!r}. Put it in an sh block.")
