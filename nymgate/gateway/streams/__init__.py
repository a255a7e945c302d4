"""Restores streamed answers as they arrive."""
