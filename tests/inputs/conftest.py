from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from offby.inputs.request import Request
from offby.keys.cleaning import clean_keys
from offby.layouts.opening import open_source


def _read(data, models=None, **keywords):
    source = open_source(data, Request(models=models, **keywords))
    batches = list(source.batches())

    def joined(part):
        parts = [part(batch) for batch in batches]
        return None if parts[0] is None else np.concatenate(parts)

    def rows(batch):
        counted = isinstance(batch.rows, int)
        return batch.rows + np.arange(len(batch.actual)) if counted else batch.rows

    return SimpleNamespace(
        roles=source.roles,
        notes=" ".join(source.notes().sentences),
        skipped=source.notes().skipped,
        actual=joined(lambda batch: batch.actual),
        predicted={
            name: joined(lambda batch, at=at: batch.predicted[at][source.roles.output])
            for at, name in enumerate(source.roles.models)
        },
        weight=joined(lambda batch: batch.weight),
        naive_mae=joined(lambda batch: batch.naive_mae),
        naive_rmse=joined(lambda batch: batch.naive_rmse),
        rows=joined(rows),
        keys=None if batches[0].keys is None else clean_keys(pl.concat([b.keys for b in batches])),
        where=batches[0].where,
    )


@pytest.fixture(scope="session")
def read():
    """Opens a source and joins its batches."""
    return _read


@pytest.fixture
def csv(tmp_path):
    """Writes lines to a file and gives its path."""

    def write(*lines, name="data.csv"):
        path = tmp_path / name
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return str(path)

    return write
