"""The gateway's calls to the sanitizer, and what each failure means."""
