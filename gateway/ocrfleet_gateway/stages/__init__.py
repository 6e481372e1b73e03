"""The steps of `pipeline.py`: drawing, reading, escalating, caching and assembling one page."""
