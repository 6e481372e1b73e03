"""The files in a folder that nobody put there to be read."""

_LEFT_BY_FILE_MANAGERS = {"thumbs.db", "desktop.ini", "__macosx"}


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.casefold() in _LEFT_BY_FILE_MANAGERS
