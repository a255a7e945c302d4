"""Where the OCR models are. Asking loads nothing."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

FINDER = "PP-OCRv6_det_small.onnx"
RECOGNIZER = "PP-OCRv6_rec_small.onnx"


@cache
def model_folder() -> Path | None:
    """None without the `ocr` extra."""
    package = find_spec("rapidocr")
    if package is None or package.origin is None:
        return None
    folder = Path(package.origin).with_name("models")
    return folder if (folder / FINDER).exists() and (folder / RECOGNIZER).exists() else None
