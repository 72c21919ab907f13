"""The caller's arguments as one request, and value types that the schema and layouts share."""
