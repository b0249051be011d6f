"""Failures that the user can mend. The command prints the message, with no traceback."""


class HarkenError(Exception):
    """The message says what is wrong and what to do."""

    exit_status = 1


class UsageError(HarkenError):
    """The command line, the config or a file that the config names is wrong."""

    exit_status = 2
