"""Bytes to page facts and pixels.

The gateway's own process uses `renderer`, `source`, `raster` and `facts`. The decoders load in worker processes only.
"""
