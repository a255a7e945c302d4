"""The vault, the span cache and the digests of restored values, on SQLite or Valkey."""
