"""The `ocrfleet` command."""
