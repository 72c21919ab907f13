"""Score classifiers whose classes are known: the row values and sums of labels and chances."""
