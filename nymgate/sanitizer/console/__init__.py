"""The page at `/`, which shows what the policy does to a text."""
