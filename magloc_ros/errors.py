"""The one exception that users are meant to see."""


class MaglocError(Exception):
    """Bad input. The message names the file or setting, and the cause."""
