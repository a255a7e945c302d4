"""The service that finds personal data, swaps it for placeholders and owns the mapping."""
