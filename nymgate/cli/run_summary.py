"""What a run hid, read from its services' log."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

# Clients try these, and carry on without them.
_PROBES = ("websocket_unsupported", "unknown_path")


class RunSummary:
    def __init__(self, log_path: Path) -> None:
        self._requests = 0
        self.observing = ""
        self._totals: dict[str, dict[str, int]] = {}
        self._troubles: Counter[str] = Counter()
        with log_path.open(errors="replace") as log:
            for line in log:
                with suppress(ValueError, KeyError, TypeError):
                    self._read(json.loads(line))

    @property
    def has_troubles(self) -> bool:
        return bool(self._troubles)

    def lines(self) -> list[str]:
        if self._requests:
            plural = "" if self._requests == 1 else "s"
            lines = [f"{self._requests} request{plural} went through the gateway."]
        else:
            lines = ["No request went through the gateway, so nothing was hidden."]
        if hidden := self._totals.get("hidden"):
            lines.append(f"Hidden: {_listed(hidden)}")
        elif self._requests and self._totals:
            lines.append("Nothing was hidden.")
        if observed := self._totals.get("observed"):
            lines.append(f"Observed, and sent as it was: {_listed(observed)}")
        if self._troubles:
            lines.append(f"Problems: {_listed(self._troubles)}")
        return lines

    def _read(self, entry: dict[str, Any]) -> None:
        if entry["event"] == "run_totals":
            self._totals = {kind: entry[kind] for kind in ("hidden", "observed")}
        elif entry["event"] == "request" and entry["service"] == "gateway":
            code = entry.get("code")
            self._requests += code not in _PROBES and entry["endpoint"] != "models"
            if code and code not in _PROBES:
                self._troubles[code] += 1
        elif entry["event"] == "observe_only":
            self.observing = (
                f"observe_only is on in {' and '.join(entry['bases'])}: there, nothing is hidden."
            )
        elif entry["level"] in ("warning", "error"):
            self._troubles[entry["event"]] += 1


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in Counter(counts).most_common())
