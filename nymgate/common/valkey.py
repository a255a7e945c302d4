"""What both services pass to the Valkey client."""

from typing import Any


def connection_options(url: str, password: str | None) -> dict[str, Any]:
    # By default the client takes any trusted certificate, whatever host it was issued for.
    secure = url.lower().startswith(("rediss:", "valkeys:"))
    return {"password": password, **({"ssl_check_hostname": True} if secure else {})}
