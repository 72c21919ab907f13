"""Dask and Spark: run sources and engine on each partition, then merge the tallies as a tree."""
