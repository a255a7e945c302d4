"""From spans to a document with placeholders."""
