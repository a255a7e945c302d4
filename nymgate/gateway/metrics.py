"""The gateway's metrics. Every label has a bounded set of values."""

import re
from collections.abc import Iterable
from typing import get_args

from prometheus_client import Counter, Gauge, Histogram

from nymgate.common.metrics import new_registry
from nymgate.common.strays import Cause
from nymgate.contract.envelopes import Direction, Finding

from .errors import STATUSES

MAX_ENTITY_TYPES = 200
_TYPE_NAME = re.compile(r"[A-Z][A-Z0-9_]{0,47}")
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class RunTotals:
    """How many different values of each type a `nymgate run` has met, though each turn repeats the history."""

    def __init__(self) -> None:
        self._placeholders: dict[str, set[str]] = {}
        self.counts: dict[str, dict[str, int]] = {"hidden": {}, "observed": {}}

    def add(self, name: str, finding: Finding) -> None:
        # Where nothing tells values apart, the most that one request had stands for them.
        count = finding.count
        if finding.placeholders and finding.mode != "redact":
            # One value's placeholder may stand with a mark after it, or with its bracket escaped.
            codes = (each.partition(">")[0].rpartition("_")[2] for each in finding.placeholders)
            self._placeholders.setdefault(name, set()).update(codes)
            count = len(self._placeholders[name])
        counts = self.counts["observed" if finding.mode == "observe" else "hidden"]
        counts[name] = max(counts.get(name, 0), count)


class Metrics:
    def __init__(self) -> None:
        self.registry = new_registry()
        self.redacted = self._counter("rolter_pii_entities_redacted", "Entities replaced, on both legs.")
        self.sanitizer_errors = self._counter("rolter_pii_sanitizer_errors", "Sanitize calls that failed.")
        self.blocks = self._counter("rolter_pii_sanitizer_blocks", "Requests refused under fail_closed.")
        self.restorations = self._counter("rolter_pii_restorations", "Answers restored; a stream is one.")
        self.restore_errors = self._counter("rolter_pii_restore_errors", "Answers that kept placeholders.")
        self.stream_rejections = self._counter("rolter_pii_stream_rejections", "Streamed requests refused.")
        self.unsanitized = self._counter(
            "nymgate_gateway_unsanitized_requests", "Bodies forwarded raw under fail_open."
        )
        self.unresolved = self._counter(
            "nymgate_gateway_unresolved_placeholders", "Placeholders that the sanitizer could not restore."
        )
        self.capture_errors = self._counter("nymgate_gateway_capture_errors", "Captures not written.")
        self.store_errors = self._counter("nymgate_gateway_store_errors", "Failed uses of Valkey or SQLite.")
        self.requests = self._counter("nymgate_gateway_requests", "API requests.", "endpoint", "status")
        self.refusals = self._counter("nymgate_gateway_refusals", "The gateway's own errors.", "code")
        self.stopped_calls = self._counter(
            "nymgate_gateway_stopped_tool_calls", "Tool calls that held an unrestored placeholder.", "cause"
        )
        self.failovers = self._counter(
            "nymgate_gateway_failovers",
            "Calls that failed at a provider and went to the next target.",
            "provider",
        )
        self.cache = self._counter("nymgate_gateway_cache_lookups", "Response cache lookups.", "result")
        self._findings = self._counter(
            "nymgate_gateway_findings", "Entities that the sanitizer found.", "direction", "entity_type"
        )
        self.open_streams = Gauge("nymgate_gateway_open_streams", "Streams open now.", registry=self.registry)
        self._request_seconds = self._histogram(
            "nymgate_gateway_request_seconds", "Time from a request to the end of its answer.", "endpoint"
        )
        calls = self._histogram("nymgate_gateway_sanitizer_call_seconds", "Time of a buffered call.", "call")
        self.call_seconds = {call: calls.labels(call) for call in ("request", "response", "restore")}
        self.run_totals: RunTotals | None = None
        self._entity_types: set[str] = set()
        self._by_outcome: dict[tuple[str, int], tuple[Counter, Histogram]] = {}
        for code in STATUSES:
            self.refusals.labels(code)
        for cause in get_args(Cause):
            self.stopped_calls.labels(cause)
        for result in ("hit", "miss"):
            self.cache.labels(result)
        for direction in ("request", "response"):
            self._findings.labels(direction, "OTHER")
        for status in (200, 400, 500):
            self._outcome("chat", status)

    def count_request(self, endpoint: str, status: int, seconds: float) -> None:
        counter, histogram = self._outcome(endpoint, status)
        counter.inc()
        histogram.observe(seconds)

    def count_findings(self, direction: Direction, findings: Iterable[Finding]) -> dict[str, dict[str, int]]:
        """Returns fields that are safe to log: the counts by type of what was hidden, and of what was observed."""
        fields: dict[str, dict[str, int]] = {}
        prefix = "response_" if direction == "response" else ""
        for finding in findings:
            count = finding.count if 0 < finding.count < 2**32 else len(finding.placeholders)
            name = self._bounded_type(finding.entity_type)
            counts = fields.setdefault(prefix + ("observed" if finding.mode == "observe" else "findings"), {})
            counts[name] = counts.get(name, 0) + count
            self._findings.labels(direction, name).inc(count)
            if self.run_totals and direction == "request":
                self.run_totals.add(name, finding)
            if finding.mode != "observe":
                self.redacted.inc(count)
        return fields

    def _outcome(self, endpoint: str, status: int) -> tuple[Counter, Histogram]:
        key = endpoint, status // 100
        if key not in self._by_outcome:
            counter = self.requests.labels(endpoint, f"{status // 100}xx")
            self._by_outcome[key] = counter, self._request_seconds.labels(endpoint)
        return self._by_outcome[key]

    def _bounded_type(self, name: str) -> str:
        if name not in self._entity_types:
            if len(self._entity_types) >= MAX_ENTITY_TYPES or not _TYPE_NAME.fullmatch(name):
                return "OTHER"
            self._entity_types.add(name)
        return name

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        return Histogram(name, meaning, labels, registry=self.registry, buckets=_BUCKETS)
