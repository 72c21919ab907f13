"""Compare each pair of models on the rows that both have, and rank them by relative skill."""
