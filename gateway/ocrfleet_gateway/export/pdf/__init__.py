"""The searchable PDF: the original pages, with the reading as invisible text. `writer` is the way in."""
