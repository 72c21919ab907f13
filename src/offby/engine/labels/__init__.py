"""Code class labels, and count pairs of them."""
