"""The task of `explain` and `check`: the arithmetic from errors to scores."""
