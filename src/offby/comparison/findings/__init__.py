"""What the reader of a comparison should know, a kind in each module."""
