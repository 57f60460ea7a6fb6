"""The token, and the addresses that carry it."""

from __future__ import annotations

import ipaddress
import os
import re
import secrets
import socket
from pathlib import Path

import psutil
import segno

from magloc_ros.errors import MaglocError

_VIRTUAL = ("docker", "br-", "veth", "virbr", "tun", "utun", "bridge")


def token_of(folder: Path) -> str:
    """It is kept, since the address in the phone's app must outlive a restart."""
    path = folder / ".token"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with os.fdopen(descriptor, "w") as file:
                file.write(secrets.token_hex(12))
            # A folder of surveys is apt to be committed.
            with (folder / ".gitignore").open("a") as file:
                file.write("\n.token\n")
        token = path.read_text("ascii", "replace").strip()
    except OSError as error:
        raise MaglocError(f"{folder}: cannot be used: {error.strerror}") from error
    if not re.fullmatch("[0-9a-f]{24}", token):
        raise MaglocError(f"{path}: is damaged; delete it, and a new one is made")
    return token


def invite(listen: str, port: int, token: str) -> None:
    address = ipaddress.ip_address(listen)
    hosts = _own_addresses() if address.is_unspecified else [listen]
    first, *others = (f"http://{f'[{h}]' if ':' in h else h}:{port}/{token}/" for h in hosts)
    if not address.is_loopback:
        segno.make(first, micro=False).terminal(compact=True, border=2)
    print(f"The page:                  {first}\nSensor Logger's push URL:  {first}push")
    for other in others:
        print(f"On another network:        {other}")
    if address.is_loopback:
        print("Only this computer can connect. To let a phone in, add --listen 0.0.0.0")
    else:
        print("Anyone on this network who has or overhears the address can use the bridge.")
    print("Ctrl-C stops it.", flush=True)


def _own_addresses() -> list[str]:
    """Those that a phone is likeliest to reach come first."""
    up = {name for name, status in psutil.net_if_stats().items() if status.isup}
    found = [
        (each.address.startswith("127."), name.startswith(_VIRTUAL), name[:1] != "w", each.address)
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in up and each.family == socket.AF_INET
    ]
    return [address for local, *_, address in sorted(found) if not local] or ["127.0.0.1"]
