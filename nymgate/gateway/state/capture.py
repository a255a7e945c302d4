"""Payload capture: what was forwarded and what came back, before restoration, as rotating JSON Lines."""

import asyncio
import json
import logging
import os
import re
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from prometheus_client import Counter

from nymgate.common.logs import log
from nymgate.gateway.config.tables import PayloadCapture
from nymgate.gateway.documents import encode
from nymgate.gateway.exchange import Answer, Exchange, Outbound

FORMAT_VERSION = 1
MAX_QUEUED = 1024
# The sanitizer leaves the credentials of MCP servers and containers alone, since the provider needs them.
_CREDENTIAL_FIELDS = ("authorization", "authorization_token", "headers", "domain_secrets")


class _PrivateFiles(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        Path(self.baseFilename).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return open(
            self.baseFilename, "a", encoding="utf-8", opener=lambda path, how: os.open(path, how, 0o600)
        )

    def handleError(self, record: logging.LogRecord) -> None:
        # The base class would print the record.
        raise


class Capture:
    """Writes on a thread. When the disk falls behind, captures are dropped and counted; requests never wait."""

    def __init__(self, errors: Counter) -> None:
        self._errors = errors
        self._thread = ThreadPoolExecutor(1, "capture")
        self._queued: set[Future[None]] = set()
        self._files: _PrivateFiles | None = None

    def watch(
        self, config: PayloadCapture, path: Path, exchange: Exchange, outbound: Outbound, answer: Answer
    ) -> None:
        """The record is written when the answer is closed, however far it got."""
        if (config.models and not any(fnmatchcase(exchange.model, model) for model in config.models)) or (
            config.virtual_key_ids and exchange.caller.tenant.key not in config.virtual_key_ids
        ):
            return
        record = {
            "version": FORMAT_VERSION,
            "time": datetime.now(UTC),
            "trace_id": exchange.trace_id,
            "tenant": exchange.caller.tenant,
            "endpoint": exchange.endpoint.name,
            "route": exchange.destination.route,
            "provider": exchange.destination.provider,
            "status": answer.status,
        }
        # One byte past the limit shows that there was more.
        request, response = (
            outbound.body[: config.max_bytes + 1],
            bytearray(answer.body[: config.max_bytes + 1]),
        )

        async def watched(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
            async for run in chunks:
                response.extend(run[: config.max_bytes + 1 - len(response)])
                yield run

        def submit() -> None:
            if len(self._queued) >= MAX_QUEUED:
                self._errors.inc()
                return
            bodies = {"request": request, "response": bytes(response)}
            self._queued.add(job := self._thread.submit(self._write, config, path, record, bodies))
            job.add_done_callback(self._queued.discard)

        if answer.chunks and answer.is_events:
            answer.chunks = watched(answer.chunks)
        answer.closers.append(submit)

    async def close(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)
        if self._files:
            self._files.close()

    def _write(
        self, config: PayloadCapture, path: Path, record: dict[str, object], bodies: dict[str, bytes]
    ) -> None:
        for name, body in bodies.items():
            text = body[: config.max_bytes].decode(errors="ignore")
            record[name] = _redact(text, (*_CREDENTIAL_FIELDS, *config.redact_fields))
            record[f"{name}_truncated"] = len(body) > config.max_bytes
        try:
            if self._files is None or self._files.baseFilename != os.path.abspath(path):
                if self._files:
                    self._files.close()
                self._files = _PrivateFiles(path, delay=True)
            self._files.maxBytes, self._files.backupCount = config.max_file_bytes, config.keep_files
            self._files.emit(logging.makeLogRecord({"msg": encode(record).decode()}))
        except OSError as error:
            self._errors.inc()
            log(logging.WARNING, "capture_failed", path=path, reason=error.strerror)


def _redact(text: str, fields: tuple[str, ...]) -> str:
    """Works on JSON, on events and on either cut short. A value that does not end takes the rest with it."""
    key = re.compile(rf'"(?:{"|".join(map(re.escape, fields))})"\s*:\s*', re.IGNORECASE)
    kept, position = [], 0
    while found := key.search(text, position):
        kept += [text[position : found.end()], '"[redacted]"']
        try:
            _, position = json.JSONDecoder().raw_decode(text, found.end())
        except (ValueError, RecursionError):
            position = len(text)
    return "".join([*kept, text[position:]])
