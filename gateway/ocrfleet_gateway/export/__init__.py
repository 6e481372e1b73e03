"""A result in other formats. `formats` is the way in."""
