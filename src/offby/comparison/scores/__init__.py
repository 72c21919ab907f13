"""From a tally to scores, ranks, intervals and differences."""
