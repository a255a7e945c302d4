"""Generates the kinds of text that people send to a model and that public sets lack."""
