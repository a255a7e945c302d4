"""The APIs of other detection services, so that their callers need only a new URL."""
