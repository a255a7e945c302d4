"""Prints the dependencies that pyproject.toml lists above those of the sanitizer."""

import sys
import tomllib
from pathlib import Path

MARKER = "# Only the sanitizer"

above, found, _ = Path("pyproject.toml").read_text(encoding="utf-8").partition(MARKER)
if not found:
    sys.exit(f'the dependencies in pyproject.toml have no "{MARKER}" comment')
# Closing the list at the marker leaves a valid file.
print(*tomllib.loads(above + "]")["project"]["dependencies"], sep="\n")
