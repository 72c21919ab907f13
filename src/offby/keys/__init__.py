"""Column names, ids, labels and times: when two are the same, their order, and codes for them."""
