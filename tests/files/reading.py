"""Read a whole table into plain lists."""

import math

from offby.files.opening import open_table
from offby.files.table import FileOptions


def read(data, numbers=("y", "p"), keys=(), **options):
    """Columns by name, with None for a missing number."""
    table = data if hasattr(data, "skipped") else open_table(data, FileOptions(**options))
    table.sample()
    found = {name: [] for name in (*numbers, *keys)}
    row = 1
    for chunk in table.read(numbers, keys):
        assert chunk.rows == row
        row += max(chunk.numbers.height, chunk.keys.height)
        for name in numbers:
            assert chunk.numbers[name].dtype.is_numeric()
            found[name] += [None if v is None or math.isnan(v) else v for v in chunk.numbers[name]]
        for name in keys:
            found[name] += chunk.keys[name].to_list()
    return found
