"""What is hidden from whom, and how."""
