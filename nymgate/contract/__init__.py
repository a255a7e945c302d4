"""Rolter's external sanitizer contract: wire types, the restore stream and its transports."""
