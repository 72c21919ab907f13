"""Open any file or frame as a `Table`."""
