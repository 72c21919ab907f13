"""Timings beside peers, and simulations of the tests' error rates."""
