"""Every case, in the order in which they run."""

from nymgate.contract.conformance.case import Case

from . import envelopes, hiding, holdback, isolation, restoring, stream_lines

CASES: tuple[Case, ...] = tuple(
    member
    for module in (envelopes, hiding, restoring, stream_lines, holdback, isolation)
    for member in vars(module).values()
    if isinstance(member, Case)
)
