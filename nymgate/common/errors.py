"""Errors that are raised in one package and caught in another."""


class NymgateError(Exception):
    """The base of what users of the library catch. The message names the cause, and never quotes content."""


class StartupError(Exception):
    """A service cannot start. The message is one line for the operator."""
