"""The way to providers: routing, the call itself, the egress policy, and the headers that pass."""
