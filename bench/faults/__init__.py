"""The fault drill. See docs/faults.md."""
