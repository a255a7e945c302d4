"""Finds personal data and secrets in plain text."""

import os

# onnxruntime reports to its maker from threads of its own, unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
