"""The task of `confusion`: confusion matrices and their measures."""
