"""Statistics over the tables of a sweep."""
