"""Read the keys that go with arrays: those that the user passed, and a pandas index."""

from dataclasses import replace
from typing import Any

import polars as pl

from offby.batch import Roles
from offby.errors import InputError
from offby.files.frames import ArrayTable
from offby.inputs.request import ARRAYS, Request
from offby.layouts.array_columns import ArrayColumns, to_key_column
from offby.layouts.repeats import check_unique
from offby.layouts.unique_key import UniqueKey
from offby.schema.dependence import guess_beside


def read_keys(
    roles: Roles, key_arrays: dict[str, object], arguments: dict[str, object]
) -> tuple[Roles, pl.DataFrame]:
    """Return the roles and the frame of `key_arrays`, which must align with `arguments`."""
    columns = ArrayColumns((), arguments)
    columns_by_role: dict[str, Any] = {
        role: columns.add_keys(role, value) for role, value in key_arrays.items()
    }
    if unknown := [
        n for added in columns_by_role.values() for n in added if n not in columns.series
    ]:
        raise InputError(f"{unknown[0]!r} is a column name, but there is no table. Pass an array.")
    table = columns.to_table(ARRAYS)
    chunks = table.read([], table.columns)
    if ids := columns_by_role.get("id"):
        chunks = check_unique(table, chunks, UniqueKey("named id", tuple(ids)))
    if "time" in columns_by_role:
        (columns_by_role["time"],) = columns_by_role["time"]
    return replace(roles, **columns_by_role), pl.concat([chunk.raw_keys for chunk in chunks])


def add_index_keys(
    index: Any, roles: Roles, keys: pl.DataFrame | None, request: Request
) -> tuple[Roles, pl.DataFrame | None]:
    """Return `roles` and `keys` with the levels of a pandas `index` that group the rows."""
    levels = {
        str(name or (f"level_{n}" if index.nlevels > 1 else "index")): index.get_level_values(n)
        for n, name in enumerate(index.names)
    }
    frame = pl.DataFrame({name: to_key_column(values, "id") for name, values in levels.items()})
    unused_names = [name for name in levels if name not in roles.carried]
    roles = guess_beside(roles, ArrayTable(ARRAYS, frame).sample(), request, unused_names)
    added = [frame[name] for name in roles.keys if name in unused_names]
    return roles, pl.DataFrame([*(() if keys is None else keys), *added]) if roles.carried else None
