"""A comparison as a page, a report and plain data."""
