"""The fixed sizes in which rows are added up, so that every path rounds alike."""

LANES = 128  # running sums side by side: wide enough to vectorise, with no reordering of additions
BLOCK = 256 * LANES  # rows that a lane adds before its sum joins the total, which keeps it exact
NUMPY_ROWS = 2 * BLOCK  # with fewer, NumPy's threads spend their time waiting for the GIL
STRIPE = 8 * BLOCK  # rows that a thread takes at a time
SIDE_BY_SIDE = 4  # a code's totals that the compiled loop adds to at once, so it pads them
TILE = 256  # rows that it takes at a time, so that all their columns stay in the fastest cache
