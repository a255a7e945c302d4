"""Payload capture: what was forwarded and what came back, sanitized and not yet restored, as rotating JSON Lines."""

import asyncio
import json
import logging
import os
import re
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path
from tempfile import NamedTemporaryFile

import msgspec
from prometheus_client import Counter

from nymgate.common.files import locked
from nymgate.common.logs import log
from nymgate.common.tenants import tenant_glob, tenant_prefix
from nymgate.contract.envelopes import Tenant
from nymgate.gateway.config.tables import PayloadCapture
from nymgate.gateway.documents import encode
from nymgate.gateway.exchange import Answer, Exchange, Outbound

FORMAT_VERSION = 1
MAX_QUEUED = 1024
# The sanitizer leaves the credentials of MCP servers and containers alone, since the provider needs them.
_CREDENTIAL_FIELDS = ("authorization", "authorization_token", "headers", "domain_secrets")


class _PrivateFiles(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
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
            if exchange.answer_is_raw:
                return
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

    def _write(
        self, config: PayloadCapture, path: Path, record: dict[str, object], bodies: dict[str, bytes]
    ) -> None:
        for name, body in bodies.items():
            text = body[: config.max_bytes].decode(errors="ignore")
            record[name] = _redact(text, (*_CREDENTIAL_FIELDS, *config.redact_fields))
            record[f"{name}_truncated"] = len(body) > config.max_bytes
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Opened for each record, because `purge` replaces the file.
            files = _PrivateFiles(
                path, maxBytes=config.max_file_bytes, backupCount=config.keep_files, delay=True
            )
            with locked(path.parent), closing(files):
                files.emit(logging.makeLogRecord({"msg": encode(record).decode()}))
        except OSError as error:
            self._errors.inc()
            log(logging.WARNING, "capture_failed", path=path, reason=error.strerror)


def purge_captures(path: Path, tenant: Tenant) -> int:
    """Erases the tenant's records from the file and from those that it was rotated to."""
    if not path.parent.is_dir():
        return 0
    is_capture = re.compile(rf"{re.escape(path.name)}(?:\.\d+)?").fullmatch
    with locked(path.parent):
        files = [each for each in path.parent.iterdir() if is_capture(each.name)]
        return sum(_purge_file(each, tenant_glob(tenant)) for each in files)


def _purge_file(path: Path, glob: str) -> int:
    erased = 0
    with path.open("rb") as old, NamedTemporaryFile(dir=path.parent, delete=False) as new:
        try:
            for line in old:
                if _may_belong_to(line, glob):
                    erased += 1
                else:
                    new.write(line)
            new.flush()
            os.fsync(new.fileno())
            if erased:
                # The gateway must still be able to write it after root has purged.
                owner = path.stat()
                os.chown(new.name, owner.st_uid, owner.st_gid)
                os.replace(new.name, path)
        finally:
            Path(new.name).unlink(missing_ok=True)
    return erased


class _Record(msgspec.Struct):
    tenant: Tenant


def _may_belong_to(line: bytes, glob: str) -> bool:
    """A line that a full disk cut short could be anyone's."""
    try:
        return fnmatchcase(tenant_prefix(msgspec.json.decode(line, type=_Record).tenant), glob)
    except ValueError:
        return True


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
