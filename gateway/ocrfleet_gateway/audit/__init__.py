"""Checks of a reading against the page that it was made from. Pure: data in, doubts out."""
