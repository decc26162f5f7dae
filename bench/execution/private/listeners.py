"""Find the ports that other hosts could reach."""

import ipaddress
from collections.abc import Iterable
from contextlib import suppress

import psutil


class NotPrivateError(Exception):
    """A Ray of our own would not stay on loopback. The message says how."""


def is_loopback(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback


def outward_listeners(processes: Iterable[psutil.Process]) -> set[str]:
    """Where these processes listen beyond loopback, each as "ADDRESS port PORT"."""
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for link in process.net_connections("tcp"):
                if link.status == psutil.CONN_LISTEN and not is_loopback(link.laddr.ip):
                    found.add(f"{link.laddr.ip} port {link.laddr.port}")
    return found
