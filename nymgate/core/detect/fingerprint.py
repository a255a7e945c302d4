"""A digest of everything that detection results depend on."""

import hashlib
import sys
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from .settings import DetectorSettings

_LIBRARIES = (
    "ahocorasick-rs google-re2 numpy onnxruntime phonenumbers presidio-analyzer regex sentencepiece spacy stanza "
    "transformers"
)


def fingerprint(settings: DetectorSettings, models: Iterable[str]) -> str:
    """Files count by content, not by place, so that replicas agree."""
    digest = hashlib.sha256()
    ner = settings.ner if isinstance(settings.ner, str) else "engine"
    versions = [_version(name) for name in _LIBRARIES.split()]
    digest.update(repr((ner, settings.patterns, sys.version_info[:2], versions)).encode())
    # All of the core, since its later stages keep their results too.
    files = [*_files_in(Path(__file__).parents[1]), *settings.recognizers]
    if isinstance(settings.ner, Path):
        files.append(settings.ner)
    for model in models:
        if Path(model).is_dir():
            files += _files_in(Path(model))
        else:
            digest.update(repr(model).encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None
