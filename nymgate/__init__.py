"""Keeps personal data and secrets away from LLM providers, and puts them back in the answer."""
