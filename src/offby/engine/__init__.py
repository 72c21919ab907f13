"""Screen batches of rows and fold them into tallies of mergeable accumulators."""
