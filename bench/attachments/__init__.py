"""Detection and speed on files and pictures, beside the same text pasted. See docs/attachments.md."""
