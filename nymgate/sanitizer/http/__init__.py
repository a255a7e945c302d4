"""The endpoints, and the two transports that carry them."""
