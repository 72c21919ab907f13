"""The task of scoring one model: the metric functions, `score` and `Tally`."""
