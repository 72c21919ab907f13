"""Estimators of sampling variance, one for each kind of dependence between rows."""
