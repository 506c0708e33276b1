"""Checks a request's host, and the addresses that it resolves to, against `allowed_domains`."""

import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address

from agent_reach.core.hosts import HostPattern

Address = IPv4Address | IPv6Address
#: Clouds' metadata services that lie outside the link-local ranges.
_METADATA = {ip_address("100.100.100.200"), ip_address("fd00:ec2::254"), ip_address("168.63.129.16")}


class Domains:
    """An allow-list of hosts and address ranges, checked both before and after the DNS look-up."""

    def __init__(self, patterns: Sequence[HostPattern]) -> None:
        self._patterns = patterns
        self._ranges = [each for each in patterns if each.network and each.network.num_addresses > 1]

    def may_try(self, scheme: str, host: str, port: int | None) -> bool:
        """For an IP address, whether it is allowed. For a name, whether it is worth resolving."""
        if ":" in host or host.replace(".", "").isdigit():  # the client connects to these without a look-up
            return self.may_connect(scheme, host, port, host)
        named = any(each.matches(scheme, host, port) for each in self._patterns)
        return named or any(each.scheme in (None, scheme) for each in self._ranges)

    def may_connect(self, scheme: str, host: str, port: int | None, resolved: str) -> bool:
        try:
            address = ip_address(resolved)
        except ValueError:
            return False
        address = getattr(address, "ipv4_mapped", None) or address
        named = [each for each in self._patterns if each.matches(scheme, host, port)]
        by_address = self._patterns if named else self._ranges
        if any(each.matches(scheme, str(address), port) for each in by_address if not each.host.startswith("*")):
            return True
        return any(_may_stand_for(each.host, address) for each in named)


def _may_stand_for(name: str, address: Address) -> bool:
    """Whether a listed name may resolve to this address.

    Whoever controls the name must not be able to point it at the gateway's own machine or a metadata service.
    """
    if address.is_loopback:
        return name in ("localhost", socket.gethostname().lower()) or name.endswith(".localhost")
    if address.is_link_local or address.is_unspecified or address.is_multicast or address in _METADATA:
        return False
    return address.is_global or name != "*"
