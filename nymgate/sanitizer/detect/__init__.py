"""Finds personal data and secrets in plain text."""
