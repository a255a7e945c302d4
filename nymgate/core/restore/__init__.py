"""Puts the real values back."""
