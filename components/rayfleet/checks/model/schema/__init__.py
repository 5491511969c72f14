"""The packaged table of field names and types."""
