"""Sanitizes and restores streamed answers as they arrive."""
