"""Each model's sums of terms, to the same bits on every path."""
