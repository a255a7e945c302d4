"""The gateway's tables of the config file."""

from .loading import load_gateway_config
from .summary import describe, weakenings
from .tables import GatewayConfig

__all__ = ["GatewayConfig", "describe", "load_gateway_config", "weakenings"]
