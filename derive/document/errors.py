"""The error for output that cannot be made."""


class OutputError(OSError):
    """A document that cannot be compiled or written. The message says what to do about it."""
