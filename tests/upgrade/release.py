"""The two services as the stored fixtures were made with them, and as they are opened again."""

from contextlib import contextmanager

import openai

from tests.support import services
from tests.support.local_gateway import routes_to

TENANT = {"org": "acme", "project": "desk"}
# The apostrophe makes this a value that 0.1.0 hid whole, and later releases hide in parts.
NAME = "Siobhan O'Dwyer"
EMAIL = "s.odwyer@example.org"
PASSWORD = "made-up-Curlew-2290"
TEXT = f"{NAME} ({EMAIL}) set DB_PASSWORD={PASSWORD}"

_SANITIZER = f'ner = "none"\n[[policy.deny_lists]]\nname = "CLIENT"\nterms = ["{NAME}"]\n'
_GATEWAY = (
    'state_dir = "state"\n[[virtual_keys]]\nkey = "vk-one"\n[logging.payload_capture]\nenabled = true\n'
)


@contextmanager
def running(folder, provider):
    with services.sanitizer(folder, _SANITIZER) as sanitizer:
        config = f"{_GATEWAY}{routes_to(provider.url)}[sanitizer]\nport = {sanitizer.port}\n"
        with services.gateway(folder, config) as gateway:
            yield sanitizer, openai.OpenAI(base_url=f"{gateway.url}/v1", api_key="vk-one", max_retries=0)
