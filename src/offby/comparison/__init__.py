"""The task of `compare` and `gate`: which model is better, whether that is real, and why."""
