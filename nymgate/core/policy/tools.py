"""Which values a policy puts back into tool calls."""

from functools import lru_cache

from nymgate.contract.envelopes import ToolTypes

from .resolve import EffectivePolicy
from .settings import Mode


@lru_cache(maxsize=256)
def restored_tool_types(policy: EffectivePolicy) -> ToolTypes:
    restored = sorted(policy.types_by_mode[Mode.ANONYMISE_RESTORE])
    return {
        glob: tuple(name for name in restored if "*" in types or name in types)
        for glob, types in policy.base.settings.restore_tool_arguments.items()
    }
