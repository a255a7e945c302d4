"""Tests any sanitizer against Rolter's contract, over the wire alone."""

from .case import Case
from .cases import CASES
from .runner import Outcome, Result, assert_conforms, run, run_case
from .settings import Settings, SetupError

__all__ = [
    "CASES",
    "Case",
    "Outcome",
    "Result",
    "Settings",
    "SetupError",
    "assert_conforms",
    "run",
    "run_case",
]
