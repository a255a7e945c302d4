"""The sanitizer's files come to harm under load."""

import os
import shutil

from bench.processes import require

from .outages import DEGRADED, require_seen
from .rig import until
from .traffic import REFUSED


async def lose_state(rig):
    await rig.start()
    state, seconds = rig.folder / "state", []

    async def set_aside():
        return await rig.metric(rig.sanitizer, "nymgate_sanitizer_damaged_files")

    async with rig.callers.load():
        (state / "vault.db").unlink()
        seconds.append(await rig.recovery())

        # A file in the folder's place keeps it from being made again. A worker may be quicker than we are.
        while not state.is_file():
            shutil.rmtree(state, ignore_errors=True)
            state.touch()
        await until(lambda: rig.callers.outcomes[REFUSED], "a call is refused")
        require(await rig.readiness() == 503, "it is ready without a state folder")
        state.unlink()
        seconds.append(await rig.recovery())

        # All are opened first, since a worker renames them as soon as it meets the damage.
        for file in [path.open("r+b") for path in state.glob("vault.db*")]:
            with file:
                file.write(b"\xff" * os.fstat(file.fileno()).st_size)
        await until(set_aside, "the damaged vault is set aside")
        seconds.append(await rig.recovery())
    require(await rig.readiness() == 200, "it is not ready again")
    require_seen(rig, REFUSED)
    return f"deleted, blocked and damaged; serving within {max(seconds):.1f} s each time", DEGRADED
