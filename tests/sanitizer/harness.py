"""A worker's jobs in this process, with a detector that finds exactly what a test tells it to."""

import json
import re
import tomllib

import httpx

from nymgate.common.config import ConfigFile
from nymgate.core.detect.span import Span
from nymgate.core.setup import Setup, load_policy
from nymgate.sanitizer.config import ServiceSettings
from nymgate.sanitizer.storage.state import State
from nymgate.sanitizer.workers.jobs import Jobs
from nymgate.sanitizer.workers.process import Pause
from nymgate.sanitizer.workers.runner import Errands

NAME = "Maren Tolvaas"
OTHER = "Bruno Quillfeather"
WORTH_CACHING = NAME + " and so on" * 100
EMAIL = "m.tolvaas@example.org"
CARD = "4556737586899855"
PLACEHOLDER = re.compile(r"<[A-Z_]+_[A-Z0-9]+>(?:\.(?:first|last|full)\d*)?")

FINDS = {
    f'{NAME}|{OTHER}|Will(?= said)|Ann(?= sent)|Zo(?:ë|\\\\+u00eb) \\\\*"Z\\\\*" Hart': "PERSON",
    r"[a-z.]+@example\.org": "EMAIL_ADDRESS",
    CARD: "CREDIT_CARD",
    r"(?<=PASSWORD=)\S+|(?<=pin: )\d+": "SECRET",
    r"(?:(?<=ssn: )|(?<=ssn\": )|(?<=ssn\\\": ))\d+": "US_SSN",
    "Lisbon": "LOCATION",
}


class StubDetector:
    fingerprint = "stub"
    default_types = frozenset(
        [
            "PERSON",
            "EMAIL_ADDRESS",
            "CREDIT_CARD",
            "SECRET",
            "US_SSN",
            "PHONE_NUMBER",
            "STREET_ADDRESS",
            "ID_NUMBER",
            "DATE_OF_BIRTH",
        ]
    ) | {"IP_ADDRESS", "MAC_ADDRESS"}
    entity_types = default_types | {"LOCATION", "ORGANIZATION", "DATE_TIME", "URL"}

    def __init__(self, finds=FINDS):
        """A type may be a pair of type and score."""
        self.finds = {
            regex: kind if isinstance(kind, tuple) else (kind, 0.8) for regex, kind in finds.items()
        }
        self.seen = []

    def scan(self, texts, wanted, extra=()):
        self.seen += texts
        return [
            [
                *(
                    Span(*found.span(), kind, score)
                    for regex, (kind, score) in self.finds.items()
                    for found in re.finditer(regex, text)
                    if kind in wanted
                ),
                *(span for finder in extra for span in finder(text)),
            ]
            for text in texts
        ]


def policy_of(config, detector=None):
    return load_policy(ConfigFile(None, tomllib.loads(config)), detector or StubDetector())


def finished(jobs, job, body, *done):
    """The job's reply, with the help that the service would give it."""
    outcome = job(jobs, body, *done)
    if isinstance(outcome, Pause):
        outcome = outcome.resume([outcome.step(jobs, part) for part in outcome.parts])
    if not isinstance(outcome, Errands):
        return outcome
    results = {key: outcome.job(jobs, part) for key, part in outcome.parts.items()}
    return finished(jobs, job, body, dict(*done) | results)


class Local:
    def __init__(self, folder, config="", finds=FINDS, **settings):
        self.detector = StubDetector(finds)
        settings = ServiceSettings(state_dir=folder, **settings)
        self.jobs = Jobs(
            Setup(settings, self.detector, policy_of(config, self.detector)), State.open(settings)
        )

    def sanitize(self, content, **fields):
        body = json.dumps({**fields, "content": content}).encode()
        return json.loads(finished(self.jobs, Jobs.sanitize, body).body)

    def hide(self, content, **fields):
        return self.sanitize(content, **fields)["content"]

    def restore(self, reply, content, **fields):
        body = {"restoration_token": reply["restoration_token"], "content": content, **fields}
        return json.loads(self.jobs.restore(json.dumps(body).encode()).body)


def chat(*messages, **fields):
    turns = [{"role": "user", "content": each} if isinstance(each, str) else each for each in messages]
    return {"model": "m", "messages": turns, **fields}


def placeholder_of(reply, entity_type="PERSON"):
    return next(each for each in reply["findings"] if each["entity_type"] == entity_type)["placeholders"][0]


_CLIENT = httpx.Client(timeout=60)


def post(server, path, **body):
    return _CLIENT.post(server.url + path, json=body)


def metric(server, name):
    lines = _CLIENT.get(server.url + "/metrics").text.splitlines()
    return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(name))
