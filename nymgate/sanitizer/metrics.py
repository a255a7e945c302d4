"""What Prometheus scrapes. Every label comes from a fixed set or from the config."""

from glob import glob
from pathlib import Path

from prometheus_client import Counter, Gauge, Histogram

from nymgate.common.files import DAMAGED
from nymgate.common.metrics import new_registry
from nymgate.core import refusals
from nymgate.core.keys import Keys
from nymgate.core.policy.resolve import Policy

from .replies import Reply

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_STATUSES = (200, 400, 401, 404, 503)
ENDPOINTS = ("sanitize", "restore", "restore-stream", "analyze", "anonymize", "deanonymize", "detect")


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = new_registry()

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(f"nymgate_sanitizer_{name}", about, labels, registry=registry)

        def gauge(name: str, about: str, *labels: str) -> Gauge:
            return Gauge(f"nymgate_sanitizer_{name}", about, labels, registry=registry)

        self._requests = counter("requests", "Finished requests.", "endpoint", "status")
        self._findings = counter("findings", "Values found.", "entity_type", "mode")
        self._refusals = counter("refusals", "Content that was not let through.", "code")
        self._withheld = counter("withheld_media", "Attachments replaced by a notice.")
        self._scanned = counter("scanned_characters", "Characters that the detectors read.")
        self._cached = counter("cached_characters", "Characters that the span cache answered for.")
        self._restored = counter("restored_placeholders", "Placeholders swapped back.")
        self._unresolved = counter(
            "unresolved_placeholders", "Altered or unknown placeholders left as they were."
        )
        self.overloads = counter("overloads", "Requests turned away by a full or slow queue.")
        self.vault_errors = counter("vault_errors", "Requests that failed because the vault did.")
        self.stream_errors = counter("stream_errors", "Restore streams ended for breaking the contract.")
        self.worker_restarts = counter("worker_restarts", "Workers replaced.", "reason")
        self.queue_depth = gauge("queue_depth", "Scans waiting for a worker.")
        self.queue_capacity = gauge("queue_capacity", "Scans that may wait.")
        self.open_streams = gauge("open_streams", "Restore streams in progress.")
        self._key = gauge("placeholder_key", "Always 1. The label tells keys apart.", "fingerprint")
        self._key_lost = gauge("placeholder_key_lost", "1 if this start replaced a key that was missing.")
        self._observe_only = gauge("observe_only", "1 while a base changes nothing.", "base")
        self._damaged = gauge("damaged_files", "State files that have been set aside.")
        seconds = Histogram(
            "nymgate_sanitizer_request_seconds",
            "Time to answer; for a restore stream, to open it.",
            ["endpoint"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._seconds = {endpoint: seconds.labels(endpoint) for endpoint in ENDPOINTS}
        for endpoint in ENDPOINTS:
            for status in _STATUSES:
                self._requests.labels(endpoint, status)
        for code in refusals.CODES:
            self._refusals.labels(code)
        for reason in ("crash", "deadline", "memory"):
            self.worker_restarts.labels(reason)

    def watch_state(self, keys: Keys, folder: Path) -> None:
        self._key.labels(keys.fingerprint).set(1)
        self._key_lost.set(keys.replaces_lost)
        self._damaged.set_function(lambda: len(glob(f"*{DAMAGED}*[0-9]", root_dir=folder)))

    def expect_findings(self, policy: Policy) -> None:
        """A counter that starts at zero shows its first increase in a rate."""
        for base in policy.bases:
            for rules in ((), *((rule,) for rule in policy.rules)):
                for name, treatment in policy.fold(base, rules, frozenset()).treatments.items():
                    self._findings.labels(name, str(treatment.mode))

    def show_observing(self, policy: Policy) -> None:
        self._observe_only.clear()
        for base in policy.bases:
            self._observe_only.labels(base.name).set(base.settings.observe_only)

    def record_request(self, endpoint: str, status: int, seconds: float) -> None:
        self._requests.labels(endpoint, status).inc()
        self._seconds[endpoint].observe(seconds)

    def record_reply(self, reply: Reply) -> None:
        for name, mode, _, count, _ in reply.findings:
            self._findings.labels(name, mode).inc(count)
        if reply.blocked:
            self._refusals.labels(reply.blocked.code).inc()
        for counter, amount in (
            (self._withheld, reply.withheld_media),
            (self._scanned, reply.scanned_characters),
            (self._cached, reply.cached_characters),
            (self._restored, reply.restored),
            (self._unresolved, reply.unresolved),
        ):
            if amount:
                counter.inc(amount)
