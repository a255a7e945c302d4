"""Which detectors to load. Importing this module loads none of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class DetectorSettings:
    ner: Literal["bundled", "none"] | Path = "bundled"
    """A path names a Presidio NLP configuration."""
    patterns: bool = True
    recognizers: tuple[Path, ...] = ()
    """Presidio recognizer YAML files."""


class DetectorSetupError(Exception):
    """A detector cannot be loaded. The message names the file and the cause."""
