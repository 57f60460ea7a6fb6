"""Nodes on two hosts: two new network namespaces, with a veth pair and no other link."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from benchmark.live_replay import audit
from benchmark.live_rig import laps


def hosts(scratch: Path) -> None:
    here = "from benchmark.live_hosts import *; on_first_host(Path(sys.argv[1]))"
    unshare = ["unshare", "--map-root-user", "--net"]
    subprocess.run([*unshare, sys.executable, "-c", here, scratch], check=True)


def on_first_host(scratch: Path) -> None:
    """It has the player, steps, heading and the listener."""
    # The namespaces share their memory, which two computers do not.
    os.environ["FASTDDS_BUILTIN_TRANSPORTS"] = "UDPv4"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    hold = ["unshare", "--net", "sh", "-c", "echo; cat"]  # the namespace lasts until its input ends
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as second:
        second.stdout.readline()
        there = ["nsenter", "--net", f"--target={second.pid}"]
        _ip([], f"link add name cable type veth peer name cable netns {second.pid}")
        for number, host in enumerate(([], there), start=1):
            _ip(host, f"address add 192.0.2.{number}/24 dev cable")
            _ip(host, "link set dev cable up", "link set lo up")
        # Fast DDS never uses an interface that was not yet running when its process began.
        while not all(_is_running(host) for host in ([], there)):
            time.sleep(0.1)
        print("\nThe locator and fusion are on a second host.")
        audit(scratch, laps(4), {"locator": there, "fusion": there})
        link = psutil.net_io_counters(pernic=True)["cable"]
        print(
            f"{link.bytes_sent / 1e6:.0f} MB went to it, and {link.bytes_recv / 1e6:.0f} MB back."
        )


def _is_running(host: list[str]) -> bool:
    return b"state UP" in subprocess.check_output([*host, "ip", "link", "show", "cable"])


def _ip(host: list[str], *commands: str) -> None:
    for command in commands:
        subprocess.run([*host, "ip", *command.split()], check=True)
