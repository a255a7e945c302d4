"""The `[egress]` table: which addresses the gateway may connect to."""

import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_network

from nymgate.common.config import Section

BLOCKED_NETWORKS = {
    "block_link_local": [ip_network("169.254.0.0/16"), ip_network("fe80::/10")],
    # A connection to the unspecified address reaches this machine too.
    "block_loopback": [ip_network("127.0.0.0/8"), ip_network("0.0.0.0/8"), ip_network("::/127")],
    "block_private": [ip_network(n) for n in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7")],
}
_NAT64 = ip_network("64:ff9b::/96")


class EgressPolicy(Section):
    block_link_local: bool = True
    block_loopback: bool = False
    block_private: bool = False
    allow_hosts: tuple[str, ...] = ()

    def denies_host(self, host: str) -> str | None:
        """The setting that denies a host by its spelling alone. Names are checked when they are resolved."""
        return self.denies(host, "127.0.0.1" if _plain(host) == "localhost" else host)

    def denies(self, host: str, address: str) -> str | None:
        """The setting that denies `host` at `address`."""
        parsed = _parse(_plain(address))
        if parsed is None or _plain(host) in map(_plain, self.allow_hosts):
            return None
        for setting, networks in BLOCKED_NETWORKS.items():
            if getattr(self, setting) and any(parsed in network for network in networks):
                return setting
        return None


def _plain(host: str) -> str:
    return host.lower().strip("[]").rstrip(".")


def _parse(host: str) -> IPv4Address | IPv6Address | None:
    # inet_aton reads the decimal, octal, hex and short spellings that a connect would.
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host))
    with suppress(ValueError):
        address = IPv6Address(host)
        return IPv4Address(address.packed[-4:]) if address.ipv4_mapped or address in _NAT64 else address
    return None
