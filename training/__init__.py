"""The recipe for the bundled tagger. Run it with `python -m training`."""
