"""Sanitizing and restoring. It knows nothing of HTTP, processes or the console."""
