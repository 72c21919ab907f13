"""Variance estimators, paired tests, confidence intervals and multiplicity adjustments."""
