"""A comparison's charts, and the bins that they draw."""
