"""The statistics that need the rows themselves."""
