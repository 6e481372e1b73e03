"""Documents in, Markdown and labelled boxes out. Start reading at `pipeline.py`."""
