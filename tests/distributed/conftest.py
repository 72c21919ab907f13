"""Real clusters on the loopback interface, and one way to spread a frame over either."""

import importlib.util
import os
import shutil
import sys
from functools import reduce

import pytest
from needs import require


@pytest.fixture(scope="package")
def client():
    require(importlib.util.find_spec("distributed"), "Dask is not installed")
    from distributed import Client, LocalCluster

    quiet = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # Without a dashboard the scheduler still serves its health routes, on every interface.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **quiet
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="package")
def spark():
    require(importlib.util.find_spec("pyspark"), "PySpark is not installed")
    require(shutil.which("java") or os.environ.get("JAVA_HOME"), "Java is not installed")
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # starts sooner
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "500",
        }
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session


@pytest.fixture(params=["dask", "spark"])
def spread(request, tmp_path):
    """From a Polars frame and the rows at which partitions start to a frame on the cluster."""
    engine = request.getfixturevalue("client" if request.param == "dask" else "spark")

    def spread(frame, starts):
        paths = [str(tmp_path / f"part-{at}.parquet") for at in range(len(starts))]
        for path, start, stop in zip(paths, starts, [*starts[1:], frame.height], strict=True):
            # Older PyArrow cannot read the empty file that Polars itself writes.
            frame[start:stop].write_parquet(path, use_pyarrow=True)
        if request.param == "dask":
            import dask.dataframe as dd

            return dd.read_parquet(paths)
        # One scan of all the files would order them by size.
        reader = engine.read.schema(engine.read.parquet(paths[0]).schema)
        return reduce(lambda first, second: first.union(second), map(reader.parquet, paths))

    return spread
