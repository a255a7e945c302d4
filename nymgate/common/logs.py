"""JSON log lines that cannot hold content."""

import hashlib
import logging
import re
import traceback
from datetime import UTC, datetime
from pathlib import Path

import msgspec

_logger = logging.getLogger("nymgate")
_PLAIN_ID = re.compile(r"[A-Za-z0-9_.:=/+-]{0,128}")


def log(level: int, event: str, **fields: object) -> None:
    """An exception among the fields is shown by its type and place, since its message may quote input."""
    if _logger.isEnabledFor(level):
        # Logger.log would search the stack for a caller that we do not print.
        _logger.handle(logging.LogRecord(_logger.name, level, "", 0, event, (fields,), None))


def loggable_id(value: str) -> str:
    """Callers choose their trace ids, so one that is more than a plain id is logged as a digest."""
    if _PLAIN_ID.fullmatch(value):
        return value
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:32]


def describe(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    return " < ".join(
        [type(error).__name__, *(f"{Path(f.filename).name}:{f.lineno}" for f in reversed(frames))]
    )


def configure_logging(service: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    _logger.setLevel(level.upper())


class _JsonFormatter(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service
        self._encoder = msgspec.json.Encoder(enc_hook=_encode_other)

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "service": self._service,
        }
        if record.name == _logger.name:
            line |= {"event": record.msg, **(record.args if isinstance(record.args, dict) else {})}
        else:
            # Libraries quote their input, so only the place of their messages is kept.
            line |= {"event": "library", "logger": record.name, "at": f"{record.filename}:{record.lineno}"}
            if record.exc_info and record.exc_info[1]:
                line["error"] = describe(record.exc_info[1])
        return self._encoder.encode(line).decode()


def _encode_other(value: object) -> str:
    return describe(value) if isinstance(value, BaseException) else str(value)
