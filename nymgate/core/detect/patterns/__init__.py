"""Values that a shape, a checksum or a label gives away."""
