"""Tell a Dask or Spark frame from others."""

from collections.abc import Mapping

_ENGINES = {"dask.dataframe": "Dask", "pyspark.sql": "Spark", "pyspark.pandas": "Spark"}


def engine_of(data: object) -> str | None:
    """The engine that holds a frame or column, or one in a dict or list. Nothing is imported."""
    if isinstance(data, Mapping):
        return next(filter(None, map(engine_of, data.values())), None)
    if isinstance(data, list | tuple):
        return engine_of(data[0]) if data else None
    packages = (".".join(kind.__module__.split(".")[:2]) for kind in type(data).__mro__)
    return next(filter(None, map(_ENGINES.get, packages)), None)


def is_distributed_frame(data: object) -> bool:
    is_frame = any(base.__name__ == "DataFrame" for base in type(data).__mro__)
    return is_frame and engine_of(data) is not None
