"""Plumbing that both services use: config files, serving, logs and metrics."""
