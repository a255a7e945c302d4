"""The vault and the span cache, on SQLite or Valkey."""
