"""Tallies that were pickled by offby 0.1 look for their class under this name."""

from offby.scoring.tally import Tally

__all__ = ["Tally"]
