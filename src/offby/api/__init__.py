"""Only here for stored tallies."""
