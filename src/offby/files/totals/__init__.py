"""Find the rows that sum up others."""
