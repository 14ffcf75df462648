"""The ranking and the report of a sweep."""
