"""A scan that is too large for one worker, as it travels between the processes."""

import pickle
from dataclasses import dataclass

from nymgate.core.scanning import Scanned


@dataclass(slots=True)
class Share:
    """Each batch goes to a worker. The request is then run again, with their results."""

    batches: list[bytes]


def joined(results: list[bytes] | None) -> Scanned | None:
    if results is None:
        return None
    return {key: spans for result in results for key, spans in pickle.loads(result).items()}
