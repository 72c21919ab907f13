"""Arrays, wide and long tables, and a table for each model."""
