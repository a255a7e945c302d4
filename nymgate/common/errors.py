"""The base of the errors that users of the library catch."""


class NymgateError(Exception):
    """The message names the cause, and never quotes content."""
