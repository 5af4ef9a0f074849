class CommandError(Exception):
    """Ends a command. The message says why, and what to do about it."""
