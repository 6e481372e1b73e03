"""Traces, metrics and logs. None of them holds document content or a key."""
