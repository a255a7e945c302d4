"""The processes that do the work, so that the event loop only moves bytes."""
