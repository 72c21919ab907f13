"""CSV and JSON Lines, read a block at a time."""
