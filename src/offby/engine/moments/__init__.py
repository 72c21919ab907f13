"""Sums and second moments by segment, and sums by cluster, time or run of rows."""
