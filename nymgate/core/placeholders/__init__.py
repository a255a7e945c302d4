"""What stands in for a value, and the mapping back."""
