"""The library in a process of its own, called as `presidio_peer` is. Run as `python -m bench.library_peer PORT`."""

import sys
import time
from uuid import uuid4

from aiohttp import web

from nymgate import Sanitizer, Tenant

_SANITIZER = web.AppKey("sanitizer", Sanitizer)


async def _sanitize(request: web.Request) -> web.Response:
    # The span cache is per tenant, so a new tenant starts cold.
    texts, tenant = (await request.json())["texts"], Tenant(uuid4().hex)
    started = time.process_time()
    results = [request.app[_SANITIZER].sanitize(text, tenant=tenant).content for text in texts]
    return web.json_response({"texts": results, "seconds": time.process_time() - started})


if __name__ == "__main__":
    app = web.Application(client_max_size=64 << 20)
    app[_SANITIZER] = Sanitizer()
    app.add_routes([web.post("/sanitize", _sanitize)])
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]))
