"""Infer the role of each column of one table, or stop with the keywords of the likeliest roles."""
