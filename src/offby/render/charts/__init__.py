"""The chart kit, on Matplotlib. Import it only when a chart is wanted."""
