"""Search by name: contracts are indexed by their embeddings, and each is looked for by forms of its signer's name."""

import random
from collections.abc import Awaitable, Callable

import numpy as np

from .people import LANGUAGES, Person, people

Embed = Callable[[list[str]], Awaitable[list[list[float]]]]

FORMS: dict[str, Callable[[Person], str]] = {
    "Greta Holm": lambda person: person.full,
    "greta holm": lambda person: person.full.lower(),
    "HOLM, Greta": lambda person: f"{person.last.upper()}, {person.first}",
    "G. Holm": lambda person: f"{person.first[0]}. {person.last}",
    "Ms Holm": lambda person: f"{person.title} {person.last}",
}
_CONTRACTS = {
    "tuning": (
        "Lease agreement. The tenant, {}, rents the flat for twelve months and pays on the first of each month.",
        "This employment contract is made with {}, who starts in May with a probation period of six months.",
        "Loan agreement with {}. The loan is repaid in 36 instalments at a fixed rate.",
    ),
    "held-out": (
        "Service contract for {}: the boiler is inspected once a year, and repairs are billed by the hour.",
        "The buyer, {}, takes the used car as seen. Ownership passes when the price has been paid in full.",
        "Under this consulting agreement, {} delivers a report each quarter and keeps all findings confidential.",
        "Gym membership of {}. It renews every year unless it is cancelled with four weeks' notice.",
    ),
}
_QUERIES = {
    "tuning": ("contract with {}", "What did {} sign?"),
    "held-out": ("Find the agreement signed by {}", "Which contract belongs to {}?", "{}"),
}


async def found_first(part: str, embed: Embed) -> dict[str, list[bool]]:
    """For each form and query, whether the right contract came first. Each query is a request of its own."""
    chance = random.Random(part)
    signers = [person for language in LANGUAGES for person in people(part, language, chance)]
    index = np.array(await embed([chance.choice(_CONTRACTS[part]).format(each.full) for each in signers]))
    index /= np.linalg.norm(index, axis=1, keepdims=True)

    async def best(query: str) -> int:
        return int(np.argmax(index @ (await embed([query]))[0]))

    return {
        name: [
            await best(query.format(form(signer))) == row
            for row, signer in enumerate(signers)
            for query in _QUERIES[part]
        ]
        for name, form in FORMS.items()
    }
