"""The `offby` command: options in, a view out."""
