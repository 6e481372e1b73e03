"""Looks for what should have been erased."""

import contextlib
import sqlite3


def files_holding(word, folder):
    found = []
    for path in folder.rglob("*"):
        with contextlib.suppress(OSError):
            if word.encode() in path.read_bytes():
                found.append(path)
    return found


def rows_of(sqlite_file):
    with contextlib.closing(sqlite3.connect(sqlite_file)) as connection:
        return "\n".join(connection.iterdump())
