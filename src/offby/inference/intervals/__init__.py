"""Asymmetric confidence intervals for one model's score."""
