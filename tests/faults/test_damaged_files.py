"""A small damaged file ends in a score or a refusal, and never in a crash or an abort."""

import gzip
import io
import os
import random
import re
import subprocess
import sys
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import offby

FRAME = pl.DataFrame(
    {"date": [date(2024, 1, day) for day in (1, 2, 3)], "actual": [1.5, 2, 3], "A": [2.0, 2, 4]}
)
CAPPED = """
import resource, sys, offby
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
for path in sys.argv[1:]:
    try:
        offby.compare(path)
    except offby.InputError as error:
        print(error)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")


def saved(write, frame=FRAME, **options):
    write(frame, content := io.BytesIO(), **options)
    return content.getvalue()


def rewritten(book, *changes):
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        for name in old.namelist():
            xml = old.read(name)
            for pattern, replacement in changes:
                xml = re.sub(pattern, replacement, xml)
            new.writestr(name, xml)
    return out.getvalue()


def refusals(folder, contents):
    for at, content in enumerate(contents):
        (folder / str(at)).write_bytes(content)
    environment = {"PYTHONPATH": str(Path(offby.__file__).parents[1]), "POLARS_MAX_THREADS": "2"}
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *map(str, range(len(contents)))],
        cwd=folder,
        capture_output=True,
        timeout=120,
        env=os.environ | environment | {"OPENBLAS_NUM_THREADS": "1"},
    )
    assert done.returncode == 0, done.stderr[-1000:]
    return done.stdout.decode(errors="replace")


def test_random_damage(tmp_path):
    kinds = ["csv", "ndjson", "excel", "parquet", "ipc", "ipc_stream"]
    whole = [saved(getattr(pl.DataFrame, f"write_{kind}")) for kind in kinds]
    chance, contents = random.Random(0), []
    for content in [*whole, gzip.compress(whole[0], mtime=0)] * 15:
        at = chance.randrange(len(content))
        contents += [content[:at], content[:at] + chance.randbytes(1) + content[at + 1 :]]
    refusals(tmp_path, contents)


def test_sizes_and_dates_that_cannot_be(tmp_path):
    contents = []
    for packing, magic in (("zstd", b"\x28\xb5\x2f\xfd"), ("lz4", b"\x04\x22\x4d\x18")):
        content = bytearray(saved(pl.DataFrame.write_ipc, compression=packing))
        content[content.rindex(magic) - 2] = 0x7F
        contents.append(content)
    far = FRAME.with_columns(date=pl.Series([0, 1, 2**31 - 1], dtype=pl.Int32).cast(pl.Date))
    contents.append(saved(pl.DataFrame.write_parquet, far))
    book = saved(pl.DataFrame.write_excel)
    contents.append(rewritten(book, (b'uniqueCount="', b'uniqueCount="99999999')))
    causes = ["impossible size"] * 2 + ["outside the years 1 to 9999", "promises more strings"]
    lines = refusals(tmp_path, contents).splitlines()
    assert [cause in line for cause, line in zip(causes, lines, strict=True)] == [True] * 4


def test_far_cells_are_refused_before_they_are_allocated(tmp_path):
    def sheet_with(cell):
        book = openpyxl.Workbook()
        for row in (["actual", "A"], [1, 2], [2, 4]):
            book.active.append(row)
        book.active[cell] = 1
        return saved(openpyxl.Workbook.save, book)

    far = rewritten(sheet_with("XFD1048576"), (rb'dimension ref="[^"]*"', b'dimension ref="A1:B3"'))
    reordered = rewritten(far, (b'<c r="XFD1048576" t="n"', b"<c t='n' r='XFD1048576'"))
    by_position = rewritten(far, (b'<c r="XFD1048576"', b"<c/>" * 16_000 + b"<c"))
    books = [sheet_with("AC1000000"), far, reordered, by_position]
    assert refusals(tmp_path, books).count("Delete what lies outside the table") == len(books)
