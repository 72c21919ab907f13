"""Look in each of a table's other columns for the segments where a model falls short."""
