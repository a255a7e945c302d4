"""Overlapping spans are named after the highest score, so these rank the kinds of evidence."""

CERTAIN = 1.0
"""A checksum and a context word, or a format that nothing else has."""
VALIDATED = 0.95
NAMED = 0.92
"""The right shape after a word that names this very type."""
DISTINCTIVE = 0.9
LABELLED = 0.87
NER_CEILING = 0.85
LIKELY = 0.6
DOUBTFUL = 0.3
"""Hidden only under a lowered threshold."""
