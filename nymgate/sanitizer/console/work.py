"""What a worker process does for the console: the engine's `sanitize` and `scan`, keeping nothing."""

import pickle

from nymgate.contract.wire import decode
from nymgate.core.keys import Keys
from nymgate.core.preview.previewer import Previewer
from nymgate.core.preview.source import Source
from nymgate.core.refusals import Refusal
from nymgate.core.scanning import TooMuchForOne
from nymgate.core.setup import Setup
from nymgate.sanitizer.replies import Answer
from nymgate.sanitizer.sharing import Share, joined

from .reply import QUESTION, console_reply


class ConsoleWork:
    def __init__(self, setup: Setup, keys: Keys) -> None:
        self._policy = setup.policy
        self._previewer = Previewer(setup.detector, keys)

    def preview(self, body: bytes, scanned: list[bytes] | None = None) -> Answer | Share:
        """Each batch of a Share goes to `scan`, and `scanned` holds the results."""
        question = decode(body, QUESTION)
        source = Source(question.text)
        scope = question.scope(source)
        policy = self._policy.resolve(scope)
        try:
            preview = self._previewer.preview(source, policy, scope.tenant, joined(scanned))
        except Refusal as refusal:
            return Answer(console_reply(source, self._policy, policy, refusal.blocked))
        except TooMuchForOne as work:
            return Share([pickle.dumps((scope, batch)) for batch in work.batches])
        return Answer(console_reply(source, self._policy, policy, preview))

    def scan(self, batch: bytes) -> tuple[bytes, int]:
        scope, pieces = pickle.loads(batch)
        return pickle.dumps(self._previewer.scanner.scan(pieces, self._policy.resolve(scope))), 0
