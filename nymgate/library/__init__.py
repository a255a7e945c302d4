"""The core, called from the user's own process. Users import these names from `nymgate`."""

from nymgate.common.config import ConfigError as ConfigError
from nymgate.common.errors import NymgateError as NymgateError
from nymgate.contract.envelopes import Finding as Finding
from nymgate.contract.envelopes import Tenant as Tenant
from nymgate.core.detect.span import Span as Span

from .errors import BlockedError as BlockedError
from .errors import DetectionError as DetectionError
from .errors import RefusedError as RefusedError
from .errors import ToolCallError as ToolCallError
from .result import Result as Result
from .sanitizer import Sanitizer as Sanitizer
