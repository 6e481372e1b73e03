"""Model text becomes segments, and segments become a page of the result."""
