"""The `nymgate` command."""
